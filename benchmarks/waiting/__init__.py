"""How long users wait, through each interface."""
