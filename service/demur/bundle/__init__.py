"""A bundle is one version of a model. This package reads and writes bundles, and decides without a database."""
