# Airflow, PostgreSQL and Dask on one machine. docs/deployment.md says how to start it.
name: crowder

x-image: &image
  image: airflow-crowder:0.1.0
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-airflow-environment: &airflow-environment
  AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?run docker/make-env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run docker/make-env}
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: LocalExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run docker/make-env}
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__PARALLELISM: "4"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/airflow
  AIRFLOW_CONN_DASK: dask://dask-scheduler:8786
  AIRFLOW_CONN_LEDGER: postgres://airflow:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/crowder

x-airflow: &airflow
  <<: *image
  environment: *airflow-environment
  volumes:
    - ${DAGS_FOLDER:-./dags}:/opt/airflow/dags:ro
    - logs:/opt/airflow/logs
    - work:/opt/airflow/work
  depends_on:
    airflow-init: {condition: service_completed_successfully}

# Dask runs any code that it is sent, so it gets no secret and no route out.
x-dask: &dask
  <<: *image
  entrypoint: [dask]
  init: true
  networks: [dask]
  read_only: true
  tmpfs: [/tmp]
  working_dir: /tmp

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    configs:
      - {source: ledger-database, target: /docker-entrypoint-initdb.d/ledger.sql}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20

  airflow-init:
    <<: *airflow
    restart: "no"
    environment:
      <<: *airflow-environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/make-env}
    command:
      - bash
      - -ec
      - |
        airflow db migrate
        airflow users create --username admin --password="$$ADMIN_PASSWORD" --role Admin \
          --firstname Admin --lastname Admin --email admin@example.com
    depends_on:
      postgres: {condition: service_healthy}

  airflow-api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/version"]
      interval: 10s
      start_period: 120s

  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    networks: [default, dask]
    depends_on:
      airflow-api-server: {condition: service_healthy}
      dask-scheduler: {condition: service_healthy}

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  airflow-triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]

  dask-scheduler:
    <<: *dask
    command: [scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8787/health"]
      interval: 5s
      start_period: 60s

  dask-worker:
    <<: *dask
    command: [worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard]
    volumes: ["work:/opt/airflow/work"]
    mem_limit: ${DASK_WORKER_MEMORY:-4g}
    scale: ${DASK_WORKERS:-2}
    depends_on:
      dask-scheduler: {condition: service_healthy}

configs:
  ledger-database:
    content: CREATE DATABASE crowder;

networks:
  dask: {internal: true}

volumes:
  logs:
  postgres:
  work:
