{{- define "crowder.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "crowder.labels" -}}
{{ include "crowder.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "crowder.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-dask-tls" .Release.Name) }}
{{- end }}

{{/* The scheduler or the workers. Takes root, role, replicas, strategy and args. */}}
{{- define "crowder.deployment" -}}
{{- $values := .root.Values -}}
{{- $own := index $values .role -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .root.Release.Name }}-dask-{{ .role }}
  labels: {{- include "crowder.labels" .root | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  strategy:
    type: {{ .strategy }}
  selector:
    matchLabels: {{- include "crowder.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .role }}
  template:
    metadata:
      labels: {{- include "crowder.labels" .root | nindent 8 }}
        app.kubernetes.io/component: {{ .role }}
    spec:
      automountServiceAccountToken: false
      # A service whose name starts with "dask" would give variables that Dask reads as settings.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 50000
        runAsGroup: 0
        fsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .role }}
          image: {{ printf "%s:%s" $values.image.repository (toString ($values.image.tag | default .root.Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [dask, {{ .role }}]
          args:
            {{- toYaml .args | nindent 12 }}
            - --protocol=tls
            - --tls-ca-file=/etc/dask-tls/ca.crt
            - --tls-cert=/etc/dask-tls/tls.crt
            - --tls-key=/etc/dask-tls/tls.key
            - --host=$(POD_IP)
            - --no-dashboard
            - --dashboard-address=$(POD_IP):8787
          workingDir: /tmp
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
          ports:
            - {name: http, containerPort: 8787}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          # Patient, since compiling a kernel can keep a process from answering.
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/dask-tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "crowder.tlsSecret" .root }}
            defaultMode: 0440
        - name: tmp
          emptyDir: {}
{{- end }}
