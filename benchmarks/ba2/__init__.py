"""The experiment of Guan et al. (2018). `python -m benchmarks.ba2 --help` says how to run it."""
