"""The experiments of Ni et al. 2019, "On the Calibration of Multiclass Classification with Rejection"."""
