"""Whether new features are on the scale of the training features, and mapping them onto it."""
