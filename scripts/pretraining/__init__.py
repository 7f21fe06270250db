"""Makes the base weights that wakecast comes with."""
