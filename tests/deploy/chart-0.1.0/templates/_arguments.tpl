{{- define "ray-serve-exporter.arguments" -}}
{{- if not (or .Values.discovery.enabled .Values.clusters) -}}
{{- fail "there is nothing to watch: set discovery.enabled, or list clusters" -}}
{{- end -}}
- run
- --web.listen-address=:{{ .Values.web.port }}
- --shard.count={{ .Values.shards }}
- --shard.index=$(POD_NAME)
- --ray.api-type={{ .Values.apiType }}
- --poll.interval={{ .Values.poll.interval }}
- --poll.timeout={{ .Values.poll.timeout }}
- --poll.stale-after={{ .Values.poll.staleAfter }}
- --log.level={{ .Values.log.level }}
- --log.format={{ .Values.log.format }}
{{- if .Values.discovery.enabled }}
- --kubernetes.discovery
{{- range .Values.discovery.namespaces }}
- --kubernetes.namespace={{ . }}
{{- end }}
{{- with .Values.discovery.selector }}
- {{ printf "--kubernetes.selector=%s" . | quote }}
{{- end }}
{{- range .Values.discovery.labels }}
- {{ printf "--kubernetes.label=%s" . | quote }}
{{- end }}
{{- with .Values.discovery.addressTemplate }}
- {{ printf "--kubernetes.address-template=%s" . | quote }}
{{- end }}
{{- if .Values.discovery.readTokens }}
- --kubernetes.read-tokens
{{- end }}
{{- end }}
{{- if .Values.clusters }}
- --config.file=/etc/ray-serve-exporter/config/clusters.yaml
{{- end }}
{{- if .Values.web.tokenSecret.name }}
- --web.token-file=/etc/ray-serve-exporter/web-token/{{ .Values.web.tokenSecret.key }}
{{- end }}
{{- if .Values.web.tlsSecretName }}
- --web.tls-cert-file=/etc/ray-serve-exporter/web-tls/tls.crt
- --web.tls-key-file=/etc/ray-serve-exporter/web-tls/tls.key
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
