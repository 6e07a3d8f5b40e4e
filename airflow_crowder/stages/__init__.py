"""One function per stage of a round: load, call the algorithm, commit. Each is safe to run twice."""
