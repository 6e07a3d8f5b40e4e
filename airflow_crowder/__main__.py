from airflow_crowder.cli.main import main

main()
