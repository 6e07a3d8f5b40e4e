{{- $args := list (printf "tls://%s-dask-scheduler:8786" .Release.Name) "--nthreads=1" "--no-nanny" }}
{{- include "crowder.deployment" (dict "root" . "role" "worker" "replicas" .Values.worker.replicas "strategy" "RollingUpdate" "args" $args) }}
