"""What Airflow's provider manager reads. Data only."""

from typing import Any

from airflow_crowder import __version__


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-crowder",
        "name": "Crowder",
        "description": "Entity resolution that asks people only the questions that matter.",
        "versions": [__version__],
        "connection-types": [
            {
                "connection-type": "dask",
                "hook-class-name": "airflow_crowder.hooks.dask.DaskHook",
                "hook-name": "Dask",
                "ui-field-behaviour": {
                    "hidden-fields": ["schema", "login", "password", "extra"],
                    "relabeling": {"host": "Scheduler address"},
                    "placeholders": {"host": "tcp://dask-scheduler", "port": "8786"},
                },
            },
            {
                "connection-type": "label_studio",
                "hook-class-name": "airflow_crowder.hooks.label_studio.LabelStudioHook",
                "hook-name": "Label Studio",
                "ui-field-behaviour": {
                    "hidden-fields": ["schema", "login", "port", "extra"],
                    "relabeling": {"host": "URL", "password": "Token"},
                    "placeholders": {"host": "https://label-studio.example.com"},
                },
            },
        ],
    }
