# No image is published. Build deploy/Dockerfile, push it to your registry, and name it here.
image:
  repository: ray-serve-exporter
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
imagePullSecrets: []

# There are shards x replicas pods. Shards split the services; a shard's replicas all do the same work.
shards: 1
replicas: 1

discovery:
  enabled: true
  # Each gets a Role. If empty, all namespaces are watched, with a ClusterRole.
  namespaces: []
  # A label selector for RayServices, such as "tier!=test".
  selector: ""
  # RayService labels to copy to series, each KEY or KEY=NAME.
  labels: []
  # http://{service}.{namespace}.svc:{port} if empty. {cluster} is there too.
  addressTemplate: ""
  # Read each cluster's token. This lets the exporter get any Secret in the watched namespaces ...
  readTokens: false
  # ... or only these, which suits RayServices that all set authOptions.secretName.
  tokenSecretNames: []

# Clusters to watch besides those discovered: the "clusters" list of the config file.
clusters: []
# Secrets to mount, each at /etc/ray-serve-exporter/secrets/NAME, for a cluster's token_file, ca_file and so on.
secrets: []

apiType: declarative
poll:
  interval: 2s
  timeout: 10s
  staleAfter: 60s
log:
  level: info
  format: json

web:
  port: 9265
  # A token for the status page and /api/. Without one, they leave out Ray's messages.
  tokenSecret:
    name: ""
    key: token
  # A kubernetes.io/tls Secret. It turns HTTPS on; set serviceMonitor.tlsConfig to match.
  tlsSecretName: ""

extraArgs: []
extraEnv: []

serviceMonitor:
  enabled: false
  # kube-prometheus-stack needs "release: ITS_RELEASE_NAME" here and under prometheusRule.
  labels: {}
  interval: 15s
  tlsConfig: {}
  metricRelabelings: []

prometheusRule:
  enabled: false
  labels: {}
  # Where you host docs/runbooks.md. It replaces that path in each alert's runbook link.
  runbookUrl: ""

dashboards:
  enabled: false
  namespace: "" # the release's if empty
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Who may reach the exporter's port.
  from:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus
  # Egress rules; open if empty. The exporter needs DNS, the API server and each head's dashboard port.
  egress: []

rbac:
  create: true
serviceAccount:
  create: true
  name: "" # the release's full name if empty

# The requests suit about 100 clusters a shard, and the limit 1,000. See docs/performance.md.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {} # if empty, pods prefer different nodes
priorityClassName: ""
