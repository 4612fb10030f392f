"""Binning, growing, reading and storing flat trees, on whichever device is in use."""
