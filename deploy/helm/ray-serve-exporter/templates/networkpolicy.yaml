{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ray-serve-exporter.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ray-serve-exporter.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - port: web
      from:
        {{- required "networkPolicy.from is empty, which would admit everyone" .Values.networkPolicy.from | toYaml | nindent 8 }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
