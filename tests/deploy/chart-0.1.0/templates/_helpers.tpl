{{/* At most 52 characters: a StatefulSet adds 11 to its name for a label. */}}
{{- define "ray-serve-exporter.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "ray-serve-exporter.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ray-serve-exporter.labels" -}}
{{ include "ray-serve-exporter.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Labels come last, so that a template can add its own. */}}
{{- define "ray-serve-exporter.metadata" -}}
name: {{ include "ray-serve-exporter.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "ray-serve-exporter.labels" . | nindent 2 }}
{{- end }}

{{- define "ray-serve-exporter.serviceAccountName" -}}
{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) -}}
{{- fail "serviceAccount.create is false, so set serviceAccount.name" -}}
{{- end -}}
{{- .Values.serviceAccount.name | default (include "ray-serve-exporter.fullname" .) -}}
{{- end }}

{{- define "ray-serve-exporter.scheme" -}}
{{- if .Values.web.tlsSecretName }}https{{ else }}http{{ end -}}
{{- end }}
