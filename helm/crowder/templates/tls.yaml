{{- if not .Values.tls.existingSecret }}
{{- $name := include "crowder.tlsSecret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "crowder.labels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  {{- /* An upgrade keeps the certificate that running pods have loaded. */}}
  {{- with lookup "v1" "Secret" .Release.Namespace $name }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- $host := printf "%s-dask-scheduler" .Release.Name }}
  {{- $ca := genCA "crowder-dask-ca" 3650 }}
  {{- $own := genSignedCert "crowder-dask" nil (list $host) 3650 $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
  {{- end }}
{{- end }}
