# Built from docker/Dockerfile. Airflow must run the same one.
image:
  repository: airflow-crowder
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of each job file, by name: --set-file jobs.suppliers=suppliers.yaml
jobs: {}

scheduler:
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# A worker is one process with one thread. Dask reads its memory limit from the container's.
worker:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

tls:
  # A Secret with ca.crt, tls.crt and tls.key, valid for both servers and clients. Without one, the chart makes its own.
  existingSecret: ""

networkPolicy:
  enabled: true
  # Who may reach the scheduler. The official Airflow chart gives its pods this label.
  clients:
    - podSelector:
        matchLabels: {tier: airflow}
  # Egress rules by which workers reach the workspace. Narrow them to your storage with `to`.
  workspace:
    - ports:
        - {port: 443, protocol: TCP}
