{{- $tls := dict "tls_ca_file" "/etc/dask-tls/ca.crt" "tls_cert" "/etc/dask-tls/tls.crt" "tls_key" "/etc/dask-tls/tls.key" }}
{{- $host := printf "%s-dask-scheduler" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-connections
  labels: {{- include "crowder.labels" . | nindent 4 }}
data:
  AIRFLOW_CONN_DASK: {{ dict "conn_type" "dask" "host" $host "port" 8786 "extra" $tls | toJson | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-jobs
  labels: {{- include "crowder.labels" . | nindent 4 }}
data:
  {{- range $name, $text := .Values.jobs }}
  {{- if not (kindIs "string" $text) }}
  {{- fail (printf "jobs.%s must be the text of a job file. Use --set-file, or a | block." $name) }}
  {{- end }}
  {{ $name }}.yaml: {{ toJson $text }}
  {{- end }}
