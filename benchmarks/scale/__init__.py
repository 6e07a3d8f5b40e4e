"""Time, memory and accuracy on large tables of generated people and companies."""
