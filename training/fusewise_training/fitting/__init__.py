"""From a training set to a bundle: cross-validation, selection, health, calibration and packing."""
