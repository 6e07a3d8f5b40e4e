# One image for Airflow and Dask, so that both have the same packages. Build it from the repository's root:
#   docker build -f docker/Dockerfile -t airflow-crowder:0.1.0 .
# Airflow's version is the one in constraints-lock.txt.
FROM apache/airflow:slim-3.3.2-python3.11

# Its user `airflow`, by number, which Kubernetes needs to tell that it is not root.
USER 50000:0
COPY --chown=50000:0 pyproject.toml README.md constraints-lock.txt /tmp/source/
COPY --chown=50000:0 airflow_crowder /tmp/source/airflow_crowder
# The FAB provider, which gives Airflow its users, needs an older dateutil than the pinned one.
RUN sed -i '/^python-dateutil==/d' /tmp/source/constraints-lock.txt \
    && uv pip install --no-cache --compile-bytecode --constraint /tmp/source/constraints-lock.txt \
        "/tmp/source[llm,postgres,s3]" apache-airflow-providers-fab \
    && umask 0002 && mkdir "$AIRFLOW_HOME/work"

# Dask's default makes workers give each freed array back to the system, which is slow.
ENV MALLOC_TRIM_THRESHOLD_=256000000 MALLOC_MMAP_THRESHOLD_=32000000

# Compile the kernels now, so that no container has to. Numba uses them only on the kind of processor that they were
# compiled for, so name one that every node has.
ARG CPU=generic
ENV NUMBA_CACHE_DIR=$AIRFLOW_HOME/kernels NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=""
COPY docker/warm.py /tmp/source/docker/
RUN umask 0002 && python /tmp/source/docker/warm.py
