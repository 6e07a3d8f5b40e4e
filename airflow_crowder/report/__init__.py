"""A job's state, as one self-contained HTML page."""
