"""The supplier job with each kind of crowd but a language model, written in Python. Start one from Airflow's UI.

`crowder demo FOLDER` writes records that suit these jobs. Label Studio and MTurk need the connections named here.
"""

from pathlib import Path

from airflow.sdk import DAG

from airflow_crowder import CrowdResolution, Job

HERE = Path(__file__).parent


def same_phone(left: dict[str, str], right: dict[str, str]) -> bool | None:
    """Stands for a look-up. It is unsure unless both records have one number."""
    ours, theirs = ("".join(filter(str.isdigit, record["phone"])) for record in (left, right))
    return True if ours and ours == theirs else None


EXAMPLES = {
    "review": ({}, {}),
    "spreadsheet": ({"folder": HERE / "work/to-answer"}, {}),
    "function": ({"function": same_phone}, {}),
    "label_studio": ({}, {"crowd_conn_id": "label_studio_default"}),
    "mturk": (
        {"endpoint": "https://mturk.example.com", "price": "0.05"},
        {"crowd_conn_id": "aws_default", "approval": True},
    ),
}

for kind, (settings, arguments) in EXAMPLES.items():
    job = Job(
        name=f"suppliers_{kind}",
        records=HERE / "data/suppliers.csv",
        show=["name", "address", "city", "phone"],
        instructions="A supplier that has moved is still the same supplier.",
        crowd={"kind": kind, **settings},
        budget={"answers": 300, "answers_per_day": 200},
        workspace=HERE / "work",
    )
    with DAG(job.name, schedule=None, max_active_runs=1):
        CrowdResolution(job=job, **arguments)
