"""The closest point of approach (CPA) between forecasts, and the probability of a close pass."""
