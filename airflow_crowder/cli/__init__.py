"""The ``crowder`` command."""
