"""Waiting for people without holding a worker."""
