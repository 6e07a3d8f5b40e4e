"""Typing errors."""

import string


def mistyped(text, rng):
    """The text with one letter replaced, dropped, added or swapped with the next."""
    at, letter = rng.randrange(len(text)), rng.choice(string.ascii_lowercase)
    here, after = text[at], text[at + 1 : at + 2]
    return (
        text[:at] + rng.choice([letter + after, after, letter + here + after, after + here]) + text[at + 2 :]
    )
