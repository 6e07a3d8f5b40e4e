"""One Airflow operator per stage."""
