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
  # A label selector for RayClusters that run Serve without a RayService. None is watched if it is empty.
  clusterSelector: ""
  # RayService or RayCluster labels to copy to series, each KEY or KEY=NAME.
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

# Each pod keeps its incidents and events on a volume claim. Without one they are in memory, and end with the pod.
persistence:
  enabled: true
  # To change these two later, see "History" in docs/kubernetes.md.
  size: 2Gi
  storageClass: "" # the cluster's default if empty
retention: "" # how long they are kept; 30d if empty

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
  # Where people reach the pages, for links in notifications. $(POD_NAME) becomes each pod's name.
  # If empty, http://localhost:PORT, which works during a `kubectl port-forward`.
  externalUrl: ""
  # The status page and /api/ show Ray's messages only behind a token. Unless tokenSecret names yours, the
  # chart makes a Secret with one: true, false, or "auto", which adds none to a release that has none.
  generateToken: auto
  # Set this with Argo CD or `helm template`, which would make a new token at each rendering.
  tokenSecret:
    name: ""
    key: token
  # A kubernetes.io/tls Secret. It turns HTTPS on; set serviceMonitor.tlsConfig to match.
  tlsSecretName: ""

extraArgs: []
extraEnv: []

serviceMonitor:
  enabled: false
  # kube-prometheus-stack needs "release: ITS_RELEASE_NAME" here, under rayPodMonitor and under prometheusRule.
  labels: {}
  interval: 15s
  tlsConfig: {}
  metricRelabelings: []

# Scrapes Ray's own metrics from KubeRay's pods, for the alerts and panels about requests.
rayPodMonitor:
  enabled: false
  labels: {}
  interval: 15s
  namespaces: [] # discovery.namespaces if empty
  # Labels that a pod must have, besides KubeRay's ray.io/is-ray-node.
  matchLabels: {}
  # A Secret in the release's namespace, with the token that all those pods share.
  tokenSecret:
    name: ""
    key: auth_token
  # A pattern for the names of the metrics to keep.
  keep: ray_serve_.+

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

# With persistence, fsGroup is runAsGroup unless you set it.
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
