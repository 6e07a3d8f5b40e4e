"""Airflow connections, turned into the resources that stages use."""
