"""``python -m benchmarks.streaming [SECTION ...]`` prints its tables of docs/benchmarks.md and docs/papers.md.

``train`` runs only when it is named. It measures the optimizer's costs and writes them into the package.
"""

import json
import sys
from pathlib import Path
from statistics import median

import numpy as np
from numba import njit

from airflow_crowder.streaming import optimizer
from airflow_crowder.streaming.members import Members, members_of, transfer
from airflow_crowder.streaming.optimizer import Strategy, optimized_strategy, trained_costs
from benchmarks.common import print_table
from benchmarks.streaming.accuracy import streamed
from benchmarks.streaming.growth import batch_costs
from benchmarks.streaming.methods import FIXED, Timing, all_compressed, run_method, whole, wrong_decisions
from benchmarks.streaming.scenes import scene, usual_forms
from benchmarks.streaming.training import least_time, measure_costs

SIZES = (10, 100, 1000, 10_000, 100_000)
METHODS = [*FIXED, "optimizer"]


def train() -> None:
    costs = measure_costs()
    Path(optimizer.__file__).with_name("costs.json").write_text(json.dumps(costs._asdict(), indent=2) + "\n")
    print(costs)


def scoring() -> None:
    """The paper's Figure 4."""
    run_method("optimizer", *scene(10, 3, 100), 10)  # loads the kernels
    for title, forms, most_pairs in (
        ("Names repeat", usual_forms, 10**10),
        ("No name repeats", int, 3 * 10**7),
    ):
        rows = []
        for size in SIZES:
            start, runs = scene(size, forms(size), 200_000), {method: list[Timing]() for method in METHODS}
            proposals = min(50_000, most_pairs // size)
            for _ in range(7):
                for method, found in runs.items():
                    if not found or found[0].seconds < 2:
                        found.append(run_method(method, *start, proposals))
            best = {method: min(found) for method, found in runs.items()}
            ours, fixed = best["optimizer"].seconds, min(best[method].seconds for method in FIXED)
            ratios = f"{ours / fixed:.2f}", f"{best['baseline'].seconds / ours:.1f}"
            rows.append(
                [
                    f"{size:,}",
                    f"{proposals:,}",
                    *(f"{t.seconds:.3g} ({t.f1:.3f})" for t in best.values()),
                    *ratios,
                ]
            )
        header = ["Entity size", "Proposals", *METHODS, "Optimizer / best fixed", "Baseline / optimizer"]
        print_table(f"{title}: CPU seconds (F1)", header, rows)


def steady() -> None:
    """The largest entities with no repeated name, for as many proposals as those whose names repeat."""
    run_method("optimizer", *scene(10, 3, 100), 10)  # loads the kernels
    start, rows = scene(SIZES[-1], SIZES[-1], 200_000), []
    for method, proposals in (("baseline", 300), ("optimizer", 50_000)):
        idle, busy = (min(run_method(method, *start, n).seconds for _ in range(2)) for n in (0, proposals))
        rows.append([method, f"{idle:.2f}", f"{proposals:,}", f"{1e6 * (busy - idle) / proposals:,.1f}"])
    header = ["Method", "Seconds before the first proposal", "Proposals", "Microseconds each"]
    print_table("No name repeats, in entities of 100,000", header, rows)


def compression() -> None:
    """The paper's Figure 5."""
    rows, duplicates = [], (0.2, 0.5, 0.8, 0.99)
    for size in SIZES:
        streams = (scene(size, max(round(size * (1 - share)), 1), 200_000)[0] for share in duplicates)
        times = [
            least_time(lambda s=stream: all_compressed(s)) * size / len(stream.truth) for stream in streams
        ]
        rows.append([f"{size:,}", *(f"{1000 * seconds:.3g}" for seconds in times)])
    print_table(
        "Milliseconds to compress an entity", ["Entity size", *(f"{d:.0%} repeats" for d in duplicates)], rows
    )

    members = members_of(np.arange(100_001), np.ones(100_001))
    insert_all(members_of(np.arange(2), np.ones(2)))
    print(f"\n100,000 insertions into one entity: {1000 * least_time(lambda: insert_all(members), 1):.3g} ms")


@njit
def insert_all(members: Members) -> None:
    for item in range(1, len(members.cluster)):
        transfer(members, item, 1.0, members.cluster[0])


def bias() -> None:
    rules = {
        "early stopping": FIXED["early stopping"],
        "skipping": Strategy(skips=True),
        "optimizer": optimized_strategy(trained_costs()),
    }
    rows = []
    for title, forms in (("Names repeat", usual_forms(1000)), ("No name repeats", 1000)):
        for overlap, spread in (("clear", 0.5), ("blurred", 4.0)):
            part = whole(*scene(1000, forms, 20_000, spread))
            wrong = (wrong_decisions(part, strategy, 2000) for strategy in rules.values())
            rows.append(
                [
                    f"{title}, {overlap} entities",
                    *(f"{accepts:.1%} / {rejects:.1%}" for accepts, rejects in wrong),
                ]
            )
    print_table("Moves wrongly accepted / rejected", ["Entities of 1,000", *rules], rows)


def accuracy() -> None:
    budgets, rows = [0, 100, 500], []
    noisy = {"crowd": {"error_rate": 0.1, "trusted": False}}
    for title, name, settings, seeds in (
        ("craft-mentions", "craft-mentions", {}, 3),
        ("craft-mentions, 10% wrong answers", "craft-mentions", noisy, 3),
        ("gum-mentions-dev", "gum-mentions-dev", {}, 3),
        ("craft-mentions, random questions", "craft-mentions", {"selector": "random"}, 1),
        *((name, name, {}, 1) for name in ("cora", "febrl3", "affiliations")),
    ):
        runs = [streamed(name, budgets, seed, **settings) for seed in range(seeds)]
        cells = [
            " / ".join(
                "-" if runs[0][at][key] is None else f"{median(run[at][key] for run in runs):.3f}"
                for at in range(len(budgets))
            )
            for key in ("f1", "b_cubed_f1", "estimated_f1")
        ]
        rows.append([title, *cells, f"{median(run[-1]['seconds'] for run in runs):.0f}"])
    header = ["Set", "F1, 0 / 100 / 500 answers", "B-cubed F1", "Estimated F1", "CPU seconds"]
    print_table("In 20 batches", header, rows)


def growth() -> None:
    costs, stream = batch_costs(20, 250_000, early=2)
    rows = [[number, f"{number * 250_000:,}", *cost.cells()] for number, cost in costs.items()]
    print_table("Batches of 250,000", ["Batch", "Mentions", "Seconds", "CPU seconds", "GB"], rows)
    print("\nF1 {f1:.4f}, B-cubed F1 {b_cubed_f1:.4f}".format(**stream))


SECTIONS = {section.__name__: section for section in (scoring, steady, compression, bias, accuracy, growth)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        (SECTIONS | {"train": train})[name]()
