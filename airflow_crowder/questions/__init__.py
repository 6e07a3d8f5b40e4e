"""Which pairs to ask about. Arrays only."""
