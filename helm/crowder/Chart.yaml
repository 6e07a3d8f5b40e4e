apiVersion: v2
name: crowder
description: A Dask cluster and job files for airflow-crowder
version: 0.1.0
appVersion: "0.1.0"
