"""From raw reports to tracks, and from tracks to what a forecaster may see."""
