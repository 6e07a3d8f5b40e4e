"""What the benchmarks share: where the labelled data is, and tables in Markdown."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def data_folder() -> Path:
    folder = os.environ.get("CROWDER_DATA")
    if not folder:
        sys.exit("Set CROWDER_DATA to the folder with the labelled sets. See docs/benchmarks.md.")
    return Path(folder).absolute()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
