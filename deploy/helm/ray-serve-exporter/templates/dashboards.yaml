{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ray-serve-exporter.fullname" $ }}-{{ base $path | trimSuffix ".json" | replace "_" "-" }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- merge (include "ray-serve-exporter.labels" $ | fromYaml) $.Values.dashboards.labels | toYaml | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- /* Grafana's sidecar puts every chart's files in one directory. */}}
  ray-serve-exporter-{{ base $path }}: {{ $.Files.Get $path | mustFromJson | toRawJson | quote }}
{{- end }}
{{- end }}
