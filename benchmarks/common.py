"""What the benchmarks share: where the labelled data is, timing a command, and tables in Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple


def data_folder() -> Path:
    folder = os.environ.get("CROWDER_DATA")
    if not folder:
        sys.exit("Set CROWDER_DATA to the folder with the labelled sets. See docs/benchmarks.md.")
    return Path(folder).absolute()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.cpu_seconds:.1f}", f"{self.gigabytes:.2f}"]


def timed(*command: str | Path) -> Cost:
    """Run a command. Python may keep its bytecode, as pip does when it installs a package."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        _, status, used = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
