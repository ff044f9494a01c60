"""Where the work runs: devices, threads, and the processes of `torchrun`."""
