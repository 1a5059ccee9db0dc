{{- if include "ray-serve-exporter.generatesToken" . }}
{{- $name := include "ray-serve-exporter.tokenSecretName" . }}
{{- $key := .Values.web.tokenSecret.key }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" $key "" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ray-serve-exporter.labels" . | nindent 4 }}
data:
  {{ quote $key }}: {{ $kept | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
