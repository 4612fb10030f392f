"""From features and a recipe to grown forests."""
