"""The curves, with a star where the paper reports reaching the target."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.curves import TARGET, Curve

Lines = Mapping[str, tuple[Sequence[Curve], int | None]]


def plot(panels: Mapping[str, Lines], seconds: Mapping[int, float], file: Path) -> None:
    figure = Figure(figsize=(14, 11), layout="constrained")
    *curve_axes, time_axes = figure.subplots(3, 3).flat
    for axes, (title, lines) in zip(curve_axes, panels.items(), strict=True):
        for label, (curves, paper) in lines.items():
            grid = np.unique(np.geomspace(1, max(c.questions[-1] for c in curves), 200).astype(int))
            low, median, high = np.quantile([[c.at(n) for n in grid] for c in curves], [0, 0.5, 1], axis=0)
            color = axes.plot(grid, median, label=label)[0].get_color()
            axes.fill_between(grid, low, high, color=color, alpha=0.12, linewidth=0)
            if paper:
                axes.plot(paper, TARGET, "*", color=color, markersize=13, markeredgecolor="black")
        axes.axhline(TARGET, color="grey", linewidth=0.5)
        axes.set(title=title, xscale="log", xlabel="questions", ylabel="F1")
        axes.legend(loc="upper left")
    sizes = np.array(list(seconds))
    time_axes.loglog(sizes, list(seconds.values()), "o-", label="ours")
    time_axes.loglog(sizes, sizes * seconds[sizes[0]] / sizes[0], ":", color="grey", label="linear")
    time_axes.set(title="Time to choose a question", xlabel="records", ylabel="seconds")
    time_axes.legend()
    figure.suptitle("Lines: our median and range over the seeds. Stars: where the paper reaches F1 0.9.")
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=80)
