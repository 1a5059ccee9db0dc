{{- if .Values.prometheusRule.enabled }}
{{- $runbooks := .Values.prometheusRule.runbookUrl | default "docs/runbooks.md" }}
{{- $groups := list }}
{{- range $path, $_ := .Files.Glob "files/rules/*.yaml" }}
{{- $groups = concat $groups ($.Files.Get $path | replace "docs/runbooks.md" $runbooks | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ray-serve-exporter.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
