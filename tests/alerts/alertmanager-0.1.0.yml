# Copy group_by and inhibit_rules into your own configuration, or add a receiver to this one.
route:
  receiver: on-call
  # A lost node that takes ten deployments with it is one notification.
  group_by: [alertname, ray_namespace, ray_cluster]
  group_wait: 30s
  group_interval: 1m
  repeat_interval: 4h

receivers:
  - name: on-call

inhibit_rules:
  # A cluster that cannot be seen: all else that is known of it is old.
  - source_matchers: ['alertname =~ "RayServe(ClusterUnreachable|ControllerGone)"']
    target_matchers: ['alertname =~ "RayServe.+"', 'alertname !~ "RayServe(ClusterUnreachable|ControllerGone)"']
    equal: [ray_namespace, ray_cluster]

  # ControllerGone fires on through a later loss of the dashboard, so here it came first.
  - source_matchers: ['alertname = "RayServeControllerGone"']
    target_matchers: ['alertname = "RayServeClusterUnreachable"']
    equal: [ray_namespace, ray_cluster]

  # A failed application explains the state of its deployments.
  - source_matchers: ['alertname =~ "RayServeApplication(DeployFailed|Unhealthy)"']
    target_matchers: ['alertname =~ "RayServe(Deploy.+|Replicas.+|ApplicationFlapping)"']
    equal: [ray_namespace, ray_cluster, application]

  # A deployment that is down already carries the reason.
  - source_matchers: ['alertname = "RayServeDeploymentDown"']
    target_matchers: ['alertname =~ "RayServe(Replicas.+|DeploymentAtMaximum)"']
    equal: [ray_namespace, ray_cluster, application, deployment]

  # The autoscaler asks for the maximum because the replicas that it asked for never came.
  - source_matchers: ['alertname = "RayServeReplicasNotScheduled"']
    target_matchers: ['alertname = "RayServeDeploymentAtMaximum"']
    equal: [ray_namespace, ray_cluster, application, deployment]

  - source_matchers: ['alertname = "RayServeExporterAbsent"']
    target_matchers: ['alertname = "RayServeExporterDown"']

  - source_matchers: ['alertname = "RayServeExporterShardMissing"']
    target_matchers: ['alertname = "RayServeExporterDown"']
    equal: [cluster, job, namespace, service]

  - source_matchers: ['alertname = "RayServeDiscoveryFailing"']
    target_matchers: ['alertname = "RayServeDiscoveryEmpty"']
    equal: [cluster, job, namespace, service]
