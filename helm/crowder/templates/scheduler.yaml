{{/* Two schedulers at once would split the workers between them. */}}
{{- include "crowder.deployment" (dict "root" . "role" "scheduler" "replicas" 1 "strategy" "Recreate" "args" (list "--port=8786")) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-dask-scheduler
  labels: {{- include "crowder.labels" . | nindent 4 }}
spec:
  selector: {{- include "crowder.selector" . | nindent 4 }}
    app.kubernetes.io/component: scheduler
  ports:
    - {name: dask, port: 8786}
