"""The parts that a job is put together from: how it compares, learns, resolves and selects."""
