{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-dask
  labels: {{- include "crowder.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "crowder.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "crowder.selector" . | nindent 14 }}
    {{- with .Values.networkPolicy.clients }}
    - from: {{ toJson . }}
      ports:
        - {port: 8786, protocol: TCP}
    {{- end }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- include "crowder.selector" . | nindent 14 }}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- range .Values.networkPolicy.workspace }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
