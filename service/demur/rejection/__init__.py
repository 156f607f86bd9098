"""The mathematics of rejection, on arrays: scores → probabilities, and policy → rule."""
