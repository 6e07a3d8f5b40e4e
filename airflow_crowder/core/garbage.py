"""Python's garbage collector, in a process that runs nothing but Crowder."""

import gc


def collect_rarely() -> None:
    """Make full collections rare. They take a tenth of importing and compiling, whose objects mostly last."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
