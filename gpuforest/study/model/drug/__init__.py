"""One drug's model: its calibration, its answers and their flags, and its training records."""
