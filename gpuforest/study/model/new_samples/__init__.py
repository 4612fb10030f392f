"""New samples: which of them a panel has seen, and what their measured responses tell it."""
