"""The page on which a team answers questions and corrects entities."""
