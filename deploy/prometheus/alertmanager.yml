# Copy group_by and inhibit_rules into your own configuration, or add a receiver to this one.
route:
  receiver: on-call
  # A lost node that takes ten applications with it is one notification.
  group_by: [alertname, severity, ray_namespace, ray_cluster]
  group_wait: 30s
  group_interval: 1m
  repeat_interval: 4h

receivers:
  - name: on-call

# The exporter raises one critical condition for one outage, so these rules mostly quieten warnings.
inhibit_rules:
  # A cluster that cannot be seen: the warnings about it are old.
  - source_matchers: ['alertname =~ "RayServe(ClusterUnreachable|ControllerGone)"']
    target_matchers:
      - 'alertname =~ "RayServe.+"'
      - 'alertname !~ "RayServe(ClusterUnreachable|ControllerGone)"'
      - 'severity = "warning"'
    equal: [ray_namespace, ray_cluster]

  # An outage already carries the reason.
  - source_matchers: ['alertname =~ "RayServe(ApplicationDown|ApplicationMissing|DeploymentDown)"']
    target_matchers:
      - 'alertname =~ "RayServe(Application(DeployFailed|Unhealthy|Flapping)|Replicas.+|DeployStuck|DeploymentAtMaximum)"'
    equal: [ray_namespace, ray_cluster, application, exported_application]

  # So does a failed application, for the state of its deployments.
  - source_matchers: ['alertname =~ "RayServeApplication(DeployFailed|Unhealthy)"']
    target_matchers: ['alertname =~ "RayServe(ApplicationFlapping|Replicas.+|DeployStuck|DeploymentAtMaximum)"']
    equal: [ray_namespace, ray_cluster, application, exported_application]

  # A lost head also fails requests, and a full queue of hung ones sheds load with 503. Each is one outage.
  - source_matchers: ['alertname =~ "RayServe(ClusterUnreachable|ControllerGone)"', 'severity = "critical"']
    target_matchers: ['alertname =~ "RayServeRequests.+"']
    equal: [ray_namespace, ray_cluster]

  - source_matchers: ['alertname = "RayServeRequestsFailing"']
    target_matchers: ['alertname = "RayServeRequestsHanging"']
    equal: [ray_namespace, ray_cluster, application]

  # The slowest of the request alerts is for the hang that the others miss.
  - source_matchers: ['alertname =~ "RayServeRequests(Failing|Hanging|Aborted)"']
    target_matchers: ['alertname = "RayServeRequestsUnanswered"']
    equal: [ray_namespace, ray_cluster, application]

  - source_matchers: ['alertname = "RayServeExporterAbsent"']
    target_matchers: ['alertname = "RayServeExporterDown"']

  - source_matchers: ['alertname =~ "RayServeExporter(ShardMissing|Lost)"']
    target_matchers: ['alertname = "RayServeExporterDown"']
    equal: [cluster, job, namespace, service]

  - source_matchers: ['alertname = "RayServeDiscoveryFailing"']
    target_matchers: ['alertname = "RayServeDiscoveryEmpty"']
    equal: [cluster, job, namespace, service]
