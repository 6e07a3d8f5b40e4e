"""What a tier's own answers show about it: whether it guesses, and whether it only repeats itself."""

import math

# A careful crowd's error rates have this beta distribution. Before any answer, one crowd in ten is not careful.
_WRONG, _RIGHT, _CARELESS = 3, 20, 0.1
# How often a second answer on a doubtful pair differs from the first: from one model, and from a pool of people.
_MODEL_DIFFERS, _POOL_DIFFERS = 0.03, 0.2
# The chance of being one model, of a tier that names one worker and of one that names several.
_ONE_NAME, _SEVERAL_NAMES = 0.5, 0.03


def chance_of_guessing(on_matches: tuple[int, int], on_others: tuple[int, int]) -> float:
    """Return the chance that a tier says yes at some rate of its own, whatever the records.

    Each argument counts the right and the wrong answers on pairs whose truth is known.
    """
    careful = sum(
        _log_beta(_RIGHT + right, _WRONG + wrong) - _log_beta(_RIGHT, _WRONG)
        for right, wrong in (on_matches, on_others)
    )
    yes, no = on_matches[0] + on_others[1], on_matches[1] + on_others[0]
    return _updated(_CARELESS, _log_beta(0.5 + yes, 0.5 + no) - _log_beta(0.5, 0.5) - careful)


def chance_of_repeating(agreed: int, differed: int, workers: int) -> float:
    """Return the chance that a tier's second answer is only its first again, given how often the two differed."""
    ratio = agreed * math.log((1 - _MODEL_DIFFERS) / (1 - _POOL_DIFFERS))
    ratio += differed * math.log(_MODEL_DIFFERS / _POOL_DIFFERS)
    return _updated(_SEVERAL_NAMES if workers > 1 else _ONE_NAME, ratio)


def error_rate(right: int, wrong: int) -> float:
    """Return the expected error rate of an untrusted tier, after so many checked answers."""
    return (_WRONG + wrong) / (_WRONG + _RIGHT + right + wrong)


def _log_beta(one: float, other: float) -> float:
    return math.lgamma(one) + math.lgamma(other) - math.lgamma(one + other)


def _updated(chance: float, log_ratio: float) -> float:
    return (1 + math.tanh((math.log(chance / (1 - chance)) + log_ratio) / 2)) / 2
