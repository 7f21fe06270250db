"""Whether, when and which way a stopped ship leaves."""
