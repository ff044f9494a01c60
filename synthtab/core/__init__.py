"""What every package needs: cells, errors, seeds, and records that can be saved."""
