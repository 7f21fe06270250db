"""The forecasters, and what they share: training, calibration and saving."""
