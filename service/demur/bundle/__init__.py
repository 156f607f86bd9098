"""A bundle is one trained version of a model. This package reads and writes bundles, and decides without a store."""
