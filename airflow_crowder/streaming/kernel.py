"""The decorator for the chain's inner loops."""

from numba import njit

# They allocate nothing, and counting references to their arguments' many arrays would take most of their time.
kernel = njit(cache=True, nogil=True, _nrt=False, fastmath={"reassoc"})
