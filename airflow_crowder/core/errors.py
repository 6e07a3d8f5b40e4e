"""Errors whose message is meant for the user."""

import os
from collections.abc import Iterable
from difflib import get_close_matches


class CrowderError(Exception):
    """A failure with a known cause. The command line prints it and exits with 1."""


class InputError(CrowderError):
    """A bad job or table. The command line prints it and exits with 2."""


class WriteError(CrowderError, OSError):
    """A file cannot be written or deleted. The message names the user's file and the system's reason."""

    @classmethod
    def of(cls, file: object, error: OSError) -> "WriteError":
        reason = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
        return cls(f"Cannot write to {file}: {reason}.")


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the sentence that follows a misspelt name. It offers the nearest known one, or else all."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Use one of: {', '.join(known[:40])}{', ...' if len(known) > 40 else ''}."
