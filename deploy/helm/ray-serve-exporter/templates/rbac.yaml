{{- if and .Values.rbac.create .Values.discovery.enabled }}
{{- /* These live outside the release's namespace, where another release may have the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "ray-serve-exporter.fullname" .) }}
{{- range $namespace := .Values.discovery.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "ray-serve-exporter.labels" $ | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  - apiGroups: [ray.io]
    resources: [rayservices]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [get{{ if $.Values.discovery.clusterSelector }}, list, watch{{ end }}]
  {{- if $.Values.discovery.readTokens }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
    {{- with $.Values.discovery.tokenSecretNames }}
    resourceNames: {{ toJson . }}
    {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "ray-serve-exporter.serviceAccountName" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
