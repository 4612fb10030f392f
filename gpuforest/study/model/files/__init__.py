"""A panel's two files, and those of earlier releases."""
