"""Whether and when ships reach places."""
