{{- $name := include "ray-serve-exporter.fullname" . }}
{{- $scheme := include "ray-serve-exporter.scheme" . | upper }}
{{- $persistent := include "ray-serve-exporter.persistent" . }}
{{- $podSecurity := .Values.podSecurityContext | default dict }}
{{- if and $persistent $podSecurity.runAsGroup }}
{{- /* A new volume is root's. OnRootMismatch keeps the kubelet from opening the files to the group at each start. */}}
{{- $podSecurity = merge (deepCopy $podSecurity) (dict "fsGroup" $podSecurity.runAsGroup "fsGroupChangePolicy" "OnRootMismatch") }}
{{- end }}
{{- /* Each Secret to mount, by its directory under /etc/ray-serve-exporter. */}}
{{- $secrets := dict }}
{{- with include "ray-serve-exporter.tokenSecretName" . }}{{ $_ := set $secrets "web-token" . }}{{ end }}
{{- with .Values.web.tlsSecretName }}{{ $_ := set $secrets "web-tls" . }}{{ end }}
{{- range .Values.secrets }}{{ $_ := set $secrets (printf "secrets/%s" .) . }}{{ end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "ray-serve-exporter.statefulSetName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ray-serve-exporter.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}
  # A pod's shard is its ordinal modulo the number of shards.
  replicas: {{ mul .Values.shards .Values.replicas }}
  podManagementPolicy: Parallel
  # Lets Prometheus scrape a new pod before a rollout takes its spare.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "ray-serve-exporter.selectorLabels" . | nindent 6 }}
  {{- if $persistent }}
  {{- $claim := .Values.persistence | default dict }}
  volumeClaimTemplates:
    # No labels: this part cannot change, and ours hold the version.
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $claim.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $claim.size | default "2Gi" | quote }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- merge (include "ray-serve-exporter.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* No checksum of the config: it is reloaded, and a restart would reset the counts. */}}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "ray-serve-exporter.serviceAccountName" . }}
      automountServiceAccountToken: {{ .Values.discovery.enabled }}
      # A Service named ray-serve-exporter would set variables with the prefix of our flags.
      enableServiceLinks: false
      securityContext:
        {{- toYaml $podSecurity | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "ray-serve-exporter.selectorLabels" . | nindent 20 }}
      {{- end }}
      containers:
        - name: exporter
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "ray-serve-exporter.arguments" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- if $persistent }}
            # Not --storage.path, with which a broken volume would stop the start, and so monitoring.
            - name: XDG_STATE_HOME
              value: /state
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: web
              containerPort: {{ .Values.web.port }}
          startupProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          # Patient, since a restart resets the counts.
          livenessProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          {{- if or $persistent .Values.clusters $secrets }}
          volumeMounts:
            {{- if $persistent }}
            - name: state
              mountPath: /state
            {{- end }}
            {{- if .Values.clusters }}
            - name: config
              mountPath: /etc/ray-serve-exporter/config
              readOnly: true
            {{- end }}
            {{- range $index, $directory := keys $secrets | sortAlpha }}
            - name: secret-{{ $index }}
              mountPath: /etc/ray-serve-exporter/{{ $directory }}
              readOnly: true
            {{- end }}
          {{- end }}
      {{- if or .Values.clusters $secrets }}
      volumes:
        {{- if .Values.clusters }}
        - name: config
          configMap:
            name: {{ $name }}
        {{- end }}
        {{- range $index, $directory := keys $secrets | sortAlpha }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ get $secrets $directory | quote }}
        {{- end }}
      {{- end }}
