"""What every learning forecaster shares: the loop, checkpoints and calibration."""
