"""The streaming resolver: its scoring methods, its accuracy and its cost per batch."""
