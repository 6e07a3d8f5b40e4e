# For the official Airflow chart, 1.19 or later, in the namespace of a release of ./crowder that is named `crowder`.
# docs/deployment.md lists the Secrets to create first.
airflowVersion: "3.3.2"
images:
  airflow:
    repository: airflow-crowder
    tag: "0.1.0"

# Tasks run in the scheduler's pod, and each holds the whole table.
executor: LocalExecutor
scheduler:
  resources:
    requests: {cpu: "1", memory: 6Gi}
    limits: {memory: 6Gi}

# The chart's own database and first user have well-known passwords.
postgresql:
  enabled: false
createUserJob:
  enabled: false
data:
  metadataSecretName: airflow-metadata
fernetKeySecretName: airflow-keys
apiSecretKeySecretName: airflow-keys
jwtSecretName: airflow-keys

extraEnvFrom: |
  - configMapRef:
      name: crowder-connections
  - secretRef:
      name: crowder-secret-connections

volumes:
  - name: crowder-jobs
    configMap:
      name: crowder-jobs
  - name: dask-tls
    secret:
      secretName: crowder-dask-tls
      defaultMode: 288  # 0440
volumeMounts:
  - {name: crowder-jobs, mountPath: /opt/airflow/jobs, readOnly: true}
  - {name: dask-tls, mountPath: /etc/dask-tls, readOnly: true}
