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

{{/*
`helm upgrade --reuse-values` brings the old chart's defaults in place of values.yaml. So a template
supplies the default of any value that an earlier release lacks.
*/}}
{{- define "ray-serve-exporter.persistent" -}}
{{- if .Values.persistence | default dict | dig "enabled" true }}true{{ end -}}
{{- end }}

{{/* A StatefulSet cannot gain or lose a claim template. Under another name, Helm replaces it. */}}
{{- define "ray-serve-exporter.statefulSetName" -}}
{{- $name := include "ray-serve-exporter.fullname" . -}}
{{- if include "ray-serve-exporter.persistent" . -}}
{{- $name | trunc 44 | trimSuffix "-" }}-history
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{/* Where the port-forward in NOTES.txt leads. */}}
{{- define "ray-serve-exporter.forwardedUrl" -}}
{{ include "ray-serve-exporter.scheme" . }}://localhost:{{ .Values.web.port }}
{{- end }}

{{- define "ray-serve-exporter.generatedSecretName" -}}
{{ include "ray-serve-exporter.fullname" . }}-web-token
{{- end }}

{{/* By default an upgrade adds no token, since that would lock out those who call /api/ without one. */}}
{{- define "ray-serve-exporter.generatesToken" -}}
{{- $wish := dig "generateToken" "auto" .Values.web | toString -}}
{{- if or .Values.web.tokenSecret.name (eq $wish "false") -}}
{{- else if or (eq $wish "true") .Release.IsInstall -}}
true
{{- else if lookup "v1" "Secret" .Release.Namespace (include "ray-serve-exporter.generatedSecretName" .) -}}
true
{{- end -}}
{{- end }}

{{/* Empty if the pages have no token. */}}
{{- define "ray-serve-exporter.tokenSecretName" -}}
{{- if include "ray-serve-exporter.generatesToken" . -}}
{{- include "ray-serve-exporter.generatedSecretName" . -}}
{{- else -}}
{{- .Values.web.tokenSecret.name | default "" -}}
{{- end -}}
{{- end }}
