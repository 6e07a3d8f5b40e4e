"""Fit the prior's weights, and write them into the package: ``python -m benchmarks.prior``."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from airflow_crowder.scoring.network import WEIGHTS_FILE, Weights
from benchmarks.prior.examples import Example, Weighed, all_examples
from benchmarks.prior.fit import averaged, fit_log_odds, fit_match_weight
from benchmarks.prior.real import DEVELOPMENT

_FITS = 3


@click.command()
@click.option("--steps", default=20_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--without", multiple=True, help="Leave out this set too, to see how it does unseen.")
def main(steps: int, seed: int, without: tuple[str, ...]) -> None:
    examples = [example for example in all_examples() if example.name not in without]
    first = [fit_match_weight(examples, steps, seed + number) for number in range(_FITS)]
    weighed = list(_as_if_new(examples, first, steps // 2, seed))
    second = averaged([fit_log_odds(weighed, steps // 2, seed + number, False) for number in range(_FITS)])
    networks = enumerate([*first, second, fit_log_odds(weighed, steps // 2, seed, True)])
    np.savez(Path(str(WEIGHTS_FILE)), **{f"{number} {name}": w[name] for number, w in networks for name in w})


def _as_if_new(examples: list[Example], first: list[Weights], steps: int, seed: int) -> Iterator[Weighed]:
    """Weigh the examples for the second network, which must know how the first errs on a table that is new to it.

    So each labelled set counts half as ``first`` weighs it, and half as a fit without it does (Wolpert, 1992).
    """
    yield from (example.weighed(first) for example in examples if example.name not in DEVELOPMENT)
    for fold in (DEVELOPMENT[::2], DEVELOPMENT[1::2]):
        blind = fit_match_weight([example for example in examples if example.name not in fold], steps, seed)
        halves = [example._replace(share=example.share / 2) for example in examples if example.name in fold]
        yield from (example.weighed(fits) for example in halves for fits in (first, [blind]))


if __name__ == "__main__":
    main()
