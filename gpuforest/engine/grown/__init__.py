"""A grown forest: its trees, their criteria, and what follows from them alone."""
