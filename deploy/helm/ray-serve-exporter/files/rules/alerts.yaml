# Alerts on clusters, applications and deployments. Their conditions are in faults.yaml, which finds
# them by name. Change `for`, labels and annotations here.
groups:
  - name: rayserve-alerts
    rules:
      - alert: RayServeApplicationDeployFailed
        expr: rayserve:fault{alertname="RayServeApplicationDeployFailed"} == 1
        for: 1m
        labels:
          severity: "{{ $labels.severity }}" # critical, or warning if the cluster takes no traffic
          reason: "" # drops the label, which would notify again each time it changed
        annotations:
          summary: "{{ $labels.application }} failed to deploy on {{ $labels.ray_cluster }}"
          description: The deploy failed, and the application has not been RUNNING since.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayserveapplicationdeployfailed

      - alert: RayServeApplicationUnhealthy
        expr: rayserve:fault{alertname="RayServeApplicationUnhealthy"} == 1
        for: 3m
        labels:
          severity: "{{ $labels.severity }}"
          reason: ""
        annotations:
          summary: "{{ $labels.application }} is unhealthy on {{ $labels.ray_cluster }}"
          description: The application turned UNHEALTHY, and has not been RUNNING since.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayserveapplicationunhealthy

      - alert: RayServeApplicationMissing
        expr: rayserve:fault{alertname="RayServeApplicationMissing"} == 1
        for: 3m
        labels:
          severity: "{{ $labels.severity }}"
          reason: ""
        annotations:
          summary: "{{ $labels.application }} is missing from {{ $labels.ray_cluster }}"
          description: The application is expected on this cluster, but Ray does not list it.
          runbook_url: docs/runbooks.md#rayserveapplicationmissing

      - alert: RayServeDeploymentDown
        expr: rayserve:fault{alertname="RayServeDeploymentDown"} == 1
        for: 10m
        labels:
          severity: "{{ $labels.severity }}"
          reason: ""
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} has no running replica on {{ $labels.ray_cluster }}"
          description: The deployment should serve, and has had no replica for longer than a cold start takes.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayservedeploymentdown

      - alert: RayServeControllerGone
        expr: rayserve:fault{alertname="RayServeControllerGone"} == 1
        for: 3m
        labels:
          severity: "{{ $labels.severity }}"
          reason: ""
        annotations:
          summary: "{{ $labels.ray_cluster }} has no Serve controller"
          description: Ray answered, but not from a Serve controller. Nothing deploys, scales or recovers.
          runbook_url: docs/runbooks.md#rayservecontrollergone

      - alert: RayServeClusterUnreachable
        expr: rayserve:fault{alertname="RayServeClusterUnreachable"} == 1
        for: 3m
        labels:
          severity: "{{ $labels.severity }}"
          reason: ""
        annotations:
          summary: "{{ $labels.ray_cluster }} is unreachable"
          description: No exporter gets an answer from Ray's dashboard, so the state of its applications is unknown.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayserveclusterunreachable

      - alert: RayServeDeployStuck
        expr: rayserve:fault{alertname="RayServeDeployStuck"} == 1
        for: 20m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.application }} is stuck deploying on {{ $labels.ray_cluster }}"
          description: The application is still not RUNNING, and no new replica has come up.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayservedeploystuck

      - alert: RayServeDeleteStuck
        expr: rayserve:fault{alertname="RayServeDeleteStuck"} == 1
        for: 15m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.application }} is stuck deleting on {{ $labels.ray_cluster }}"
          description: The application is still DELETING.
          runbook_url: docs/runbooks.md#rayservedeletestuck

      - alert: RayServeReplicasNotScheduled
        expr: rayserve:fault{alertname="RayServeReplicasNotScheduled"} == 1
        for: 15m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} waits for resources on {{ $labels.ray_cluster }}"
          description: Ray finds no node with room for a replica.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayservereplicasnotscheduled

      - alert: RayServeApplicationFlapping
        expr: rayserve:fault{alertname="RayServeApplicationFlapping"} == 1
        for: 5m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.application }} keeps turning unhealthy on {{ $labels.ray_cluster }}"
          description: The application turns UNHEALTHY and recovers, again and again.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayserveapplicationflapping

      - alert: RayServeReplicasFailing
        expr: rayserve:fault{alertname="RayServeReplicasFailing"} == 1
        for: 7m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "Replicas of {{ $labels.application }}/{{ $labels.deployment }} keep failing on {{ $labels.ray_cluster }}"
          description: Replicas crash, fail their health check or fail to start, again and again.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: docs/runbooks.md#rayservereplicasfailing

      - alert: RayServeDeploymentAtMaximum
        expr: rayserve:fault{alertname="RayServeDeploymentAtMaximum"} == 1
        for: 30m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} is at its maximum on {{ $labels.ray_cluster }}"
          description: The autoscaler has reached max_replicas, so more load will queue.
          runbook_url: docs/runbooks.md#rayservedeploymentatmaximum

      - alert: RayServeProxyUnhealthy
        expr: rayserve:fault{alertname="RayServeProxyUnhealthy"} == 1
        for: 5m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "A proxy is unhealthy on {{ $labels.ray_cluster }}"
          description: Requests that reach this proxy's node may fail.
          runbook_url: docs/runbooks.md#rayserveproxyunhealthy

      - alert: RayServeControllerRestarting
        expr: rayserve:fault{alertname="RayServeControllerRestarting"} == 1
        for: 5m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "The Serve controller keeps restarting on {{ $labels.ray_cluster }}"
          description: Nothing deploys, scales or recovers while the controller restarts.
          runbook_url: docs/runbooks.md#rayservecontrollerrestarting

      - alert: RayServeUpgradeStuck
        expr: rayserve:fault{alertname="RayServeUpgradeStuck"} == 1
        for: 1h
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "{{ $labels.ray_service }} is stuck upgrading to {{ $labels.ray_cluster }}"
          description: The cluster is still pending, and no more traffic has moved to it.
          runbook_url: docs/runbooks.md#rayserveupgradestuck

      - alert: RayServeApplicationUnreadable
        expr: rayserve:fault{alertname="RayServeApplicationUnreadable"} == 1
        for: 5m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: "The exporter cannot read an application on {{ $labels.ray_cluster }}"
          description: Part of Ray's answer has a form that the exporter does not know, so that application is not watched.
          runbook_url: docs/runbooks.md#rayserveapplicationunreadable
