{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "ray-serve-exporter.serviceAccountName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ray-serve-exporter.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
