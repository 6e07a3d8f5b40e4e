"""From people's votes to verdicts on pairs."""
