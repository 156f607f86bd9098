"""`demur simulate`: a labelled table played as traffic, with its labels as the reviewers."""
