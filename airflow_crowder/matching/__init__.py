"""Candidates, similarity, mapping and resolvers. Arrays only."""
