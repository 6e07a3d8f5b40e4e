"""How long `crowder run` takes to get answers from a server that takes a second per reply."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from airflow_crowder import status
from airflow_crowder.demo.suppliers import generate_suppliers
from benchmarks.common import print_table, timed
from tests.support.llm_server import Request, llm_server, says

ANSWERS, SUPPLIERS, SHOW = 1000, 3000, ["name", "address", "city", "phone"]


def main() -> None:
    records, truth = (table.to_pandas() for table in generate_suppliers(SUPPLIERS))
    cells = records[SHOW].fillna("").itertuples(index=False, name=None)
    entity = dict(zip(cells, pd.merge(records, truth, on="id").entity, strict=True))

    def judge(request: Request) -> str:
        time.sleep(1)
        one, other = (entity[tuple(side.get(name, "") for name in SHOW)] for side in request.pair)
        return says("yes" if one == other else "no")

    with TemporaryDirectory() as folder, llm_server(judge) as server:
        records.to_csv(Path(folder, "records.csv"), index=False)
        settings = {"name": "suppliers", "records": "records.csv", "show": SHOW, "crowd": server.crowd()}
        (job := Path(folder, "job.yaml")).write_text(json.dumps(settings | {"budget": {"answers": ANSWERS}}))
        cost = timed(sys.executable, "-m", "airflow_crowder", "run", job)
        row = [
            len(records),
            status(job)["answers"],
            len(server.requests),
            server.most_in_flight,
            *cost.cells(),
        ]
    header = ["Records", "Answers", "Requests", "Most at once", "Seconds", "CPU seconds", "GB"]
    print_table("A language model", header, [row])


if __name__ == "__main__":
    main()
