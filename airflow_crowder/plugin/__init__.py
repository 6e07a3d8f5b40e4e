"""The review page and the report, inside Airflow's UI."""
