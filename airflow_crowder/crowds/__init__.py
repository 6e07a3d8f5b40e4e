"""The platforms on which questions are answered."""
