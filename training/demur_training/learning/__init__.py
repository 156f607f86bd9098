"""Makes the next version of a model from its labels, for `demur learn` and for `demur simulate --learn`."""
