"""Does a model learn as much from the synthetic table as from the real one?"""
