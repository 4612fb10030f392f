"""Times gpuforest beside other forests. From the project's folder: `python -m benchmarks --help`."""
