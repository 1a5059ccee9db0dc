{{- with .Values.clusters }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ray-serve-exporter.metadata" $ | nindent 2 }}
data:
  clusters.yaml: |
    {{- dict "clusters" . | toYaml | nindent 4 }}
{{- end }}
