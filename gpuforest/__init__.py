"""Random forests on GPU and CPU, with calibrated uncertainty."""
