"""F1 per answer of the default job, on labelled data."""
