apiVersion: v1
kind: Service
metadata:
  {{- include "ray-serve-exporter.metadata" . | nindent 2 }}
spec:
  # Headless: each pod has its own clusters and counts, so there is nothing to balance.
  clusterIP: None
  selector:
    {{- include "ray-serve-exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: web
      port: {{ .Values.web.port }}
      targetPort: web
      appProtocol: {{ include "ray-serve-exporter.scheme" . }}
