{{- $monitor := .Values.rayPodMonitor | default dict }}
{{- if $monitor.enabled }}
{{- $namespaces := $monitor.namespaces | default .Values.discovery.namespaces }}
{{- $token := $monitor.tokenSecret | default dict }}
{{- if and $token.name (not $namespaces) }}
{{- fail "rayPodMonitor.tokenSecret is set, so set rayPodMonitor.namespaces: otherwise Ray's token would go to any pod, in any namespace, that has Ray's label" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "ray-serve-exporter.fullname" . }}-ray
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "ray-serve-exporter.labels" . | fromYaml) ($monitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- if $namespaces }}
    matchNames: {{ toJson $namespaces }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    # Heads and workers: a proxy or a replica reports through its own node.
    matchLabels:
      {{- merge (dict "ray.io/is-ray-node" "yes") ($monitor.matchLabels | default dict) | toYaml | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitor.interval | default "15s" }}
      # So that no target label displaces Ray's own "application".
      honorLabels: true
      {{- if $token.name }}
      authorization:
        credentials:
          name: {{ quote $token.name }}
          key: {{ $token.key | default "auth_token" | quote }}
      {{- end }}
      # The labels by which Ray's series join the exporter's.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_namespace]
          targetLabel: ray_namespace
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_ray_io_cluster]
          targetLabel: ray_cluster
      metricRelabelings:
        - action: keep
          sourceLabels: [__name__]
          regex: {{ $monitor.keep | default "ray_serve_.+" | quote }}
{{- end }}
