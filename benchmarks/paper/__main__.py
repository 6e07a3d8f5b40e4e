"""Run the paper's experiments: ``python -m benchmarks.paper``."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import print_table
from benchmarks.paper import speed
from benchmarks.paper.curves import Curve, curve
from benchmarks.paper.plots import Lines, plot
from benchmarks.paper.scenarios import cora, synthetic

SELECTORS = {"GCER": "gcer", "Half": "half", "Rand": "random"}
PAPER_START = {
    "Cora, threshold 0.95": "0.83 / 0.20 / 0.33",
    "Cora, threshold 0.86": "0.82 / 0.78 / 0.80",
    "Synthetic": "0.99 / 0.48 / 0.65",
}


@click.command()
@click.option("--seeds", default=9, show_default=True)
@click.option("--plot", "file", type=Path, default="docs/figures/paper.png", show_default=True)
def main(seeds: int, file: Path) -> None:
    panels = _experiments(range(seeds))
    starts = {title: np.median([c.start for c in panels[title]["GCER"][0]], axis=0) for title in PAPER_START}
    print_table(
        "With no questions",
        ["Data", "Precision / recall / F1", "Paper"],
        [
            [title, " / ".join(f"{x:.2f}" for x in start), PAPER_START[title]]
            for title, start in starts.items()
        ],
    )
    print_table(
        "Questions to reach F1 0.9",
        ["Experiment", "Setting", "Median", "Range", "Paper"],
        [
            [title, label, *_to_target(curves), f"{paper:,}" if paper else ""]
            for title, lines in panels.items()
            for label, (curves, paper) in lines.items()
        ],
    )
    rows = []
    for batch in (1, 20):
        gcer, half = (
            np.array([_after_1000(selector, seed, batch) for seed in range(seeds)])
            for selector in ("gcer", "half")
        )
        spreads = ("{} ({})".format(*_spread(f1, "{:.3f}".format)) for f1 in (gcer, half))
        lead = gcer - half
        rows.append([batch, *spreads, f"{lead.mean():.3f} ({lead.min():.3f} to {lead.max():.3f})"])
    print_table("F1 after 1,000 questions on Cora at 0.95", ["At a time", "GCER", "Half", "Mean lead"], rows)
    over = _spread([c.overestimate_at_50 or 0 for c in panels["Synthetic"]["GCER"][0]], "{:+.1%}".format)
    print(
        f"\nAt the 50th synthetic question, the estimate of F1 is off by {over[0]} ({over[1]}; paper: +3.7%)."
    )
    speed.against_literal()
    plot(panels, speed.growth(), file)


def _experiments(seeds: range) -> dict[str, Lines]:
    def on_cora(threshold: float, paper: Sequence[int]) -> Lines:
        return {
            label: ([curve(cora(threshold, seed), selector, seed) for seed in seeds], reported)
            for (label, selector), reported in zip(SELECTORS.items(), paper, strict=True)
        }

    @cache
    def on_points(
        selector: str = "gcer", data: tuple[tuple[str, Any], ...] = (), **settings: Any
    ) -> list[Curve]:
        return [curve(synthetic(seed, **dict(data)), selector, seed, **settings) for seed in seeds]

    return {
        "Cora, threshold 0.95": on_cora(0.95, (1127, 3686, 50_457)),
        "Cora, threshold 0.86": on_cora(0.86, (4178, 4207, 51_271)),
        "Synthetic": {
            label: (on_points(selector), paper)
            for (label, selector), paper in zip(SELECTORS.items(), (280, 771, 257_312), strict=True)
        },
        "Worlds": {
            f"n = {n}": (on_points(worlds=n), paper) for n, paper in ((5, None), (20, 280), (100, 270))
        },
        "Training records": {
            f"{size:,}": (on_points(data=(("training_records", size), ("floor", floor))), paper)
            for size, floor, paper in ((100, 0.016, None), (500, 0.016, 280), (2500, 0.008, None))
        },
        "Pruning": {
            f"[{low}, {high}]": (on_points(low=low, high=high), 280 if low == 0.1 else None)
            for low, high in ((0.1, 0.9), (0.2, 0.8), (0.3, 0.7), (0.4, 0.6))
        },
        "Entity distance": {
            f"i = {i}": (on_points(data=(("spacing", i),)), 280 if i == 50 else None)
            for i in (20, 30, 40, 50)
        },
        "Questions at a time": {
            f"k = {k}": (on_points(batch=k), paper) for k, paper in ((1, 280), (10, None), (100, 400))
        },
    }


def _after_1000(selector: str, seed: int, batch: int) -> float:
    return curve(cora(0.95, seed), selector, seed, batch=batch, stop_after=1000).at(1000)


def _to_target(curves: Sequence[Curve]) -> tuple[str, str]:
    median, spread = _spread([c.to_target for c in curves], lambda n: f"{n:,.0f}" if n < np.inf else "never")
    if median == "never":
        median += f" (ends at {np.median([c.f1[-1] for c in curves]):.2f})"
    return median, spread


def _spread(values: Any, show: Callable[[float], str]) -> tuple[str, str]:
    ordered = sorted(values)
    return show(ordered[len(ordered) // 2]), f"{show(ordered[0])} to {show(ordered[-1])}"


if __name__ == "__main__":
    main()
