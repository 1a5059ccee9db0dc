{{- /* A budget cannot tell shards apart, so only one pod at a time leaves every shard a replica. */}}
{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ray-serve-exporter.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "ray-serve-exporter.selectorLabels" . | nindent 6 }}
{{- end }}
