{{- if .Values.serviceMonitor.enabled }}
{{- if and .Values.web.tlsSecretName (not .Values.serviceMonitor.tlsConfig) }}
{{- fail "web.tlsSecretName is set, so set serviceMonitor.tlsConfig: Prometheus needs the certificate's ca and serverName" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "ray-serve-exporter.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "ray-serve-exporter.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: web
      scheme: {{ include "ray-serve-exporter.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      # So that no target label displaces "application". The exporter sets none of Prometheus's own labels.
      honorLabels: true
      relabelings:
        # The rules name this job, whatever the release is called.
        - action: replace
          targetLabel: job
          replacement: ray-serve-exporter
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.serviceMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
