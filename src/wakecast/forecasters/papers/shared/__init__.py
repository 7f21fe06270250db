"""What the papers' networks share: the two frames, common layers, and the forecaster around them."""
