"""Windows of traffic for a training loop of your own."""
