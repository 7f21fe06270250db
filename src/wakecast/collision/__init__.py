"""How two ships meet: their hulls, their closest approach, its odds, and whether it is a danger."""
