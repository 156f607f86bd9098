"""Boosted and extremely randomised trees, which the recipe `best` blends with its networks."""
