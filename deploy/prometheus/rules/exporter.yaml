# Alerts on the exporter itself. One installation is one set of cluster, job, namespace and service.
# Where a rule falls back on last_over_time, that bridges a failed scrape or a restart of the exporter.
# runbook_url is empty until docs/runbooks.md is replaced with an address.
groups:
  - name: rayserve-exporter
    rules:
      - alert: RayServeExporterAbsent
        expr: absent(rayserve_exporter_shards)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No ray-serve-exporter is being scraped
          description: No Ray Serve failure will be noticed until it is back. Prometheus's targets page has the error.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveexporterabsent{{ end }}"

      - alert: RayServeExporterShardMissing
        expr: |
          max by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_shards[1m]))
          - count by (cluster, job, namespace, service) (
            group by (cluster, job, namespace, service, shard) (last_over_time(rayserve_exporter_shards[1m]))
          ) > 0
        for: 4m
        labels:
          severity: critical
        annotations:
          summary: A shard of ray-serve-exporter is not being scraped
          description: "Shards missing: {{ $value }}. No failure on their clusters will be noticed."
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveexportershardmissing{{ end }}"

      # Counts, for each lost exporter, the clusters that it watched in the last hour and that took traffic. Unless:
      #   another exporter watches the cluster, or it was removed, or its controller was replaced;
      #   another is trying to reach a cluster of that name;
      #   the exporter is back, at the same address or in a pod of the same name;
      #   RayServeExporterShardMissing or RayServeExporterAbsent is the alert for it.
      - alert: RayServeExporterLost
        expr: |
          count without (ray_namespace, ray_service, ray_cluster, controller) (
            last_over_time(rayserve_watched[1h]) == 1
            unless on (controller) (rayserve_watched or last_over_time(rayserve_controller_info[1h]) == 0)
            unless on (ray_cluster) rayserve_up == 0
            unless on (cluster, job, instance) up == 1
            unless on (cluster, job, namespace, pod) up{pod!=""} == 1
            unless on (cluster, job, namespace, service) rayserve_exporter_shards > 1
          ) and on () last_over_time(rayserve_exporter_shards[1m])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The ray-serve-exporter at {{ or $labels.pod $labels.instance }} is lost"
          description: >-
            Clusters that no exporter watches any more: {{ $value }}. No failure on them will be noticed.
            This alert ends an hour after the loss, even if they are still not watched.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveexporterlost{{ end }}"

      - alert: RayServeExporterStalled
        expr: max by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_stalled[1m])) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: ray-serve-exporter has stopped polling
          description: It answers scrapes, but all that it says of Ray is old. Restart it.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveexporterstalled{{ end }}"

      - alert: RayServeExporterDown
        expr: count by (cluster, job, namespace, service) (up{job="ray-serve-exporter"} == 0)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An instance of ray-serve-exporter cannot be scraped
          description: "Instances down: {{ $value }}. A cluster that no other instance polls is not watched."
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveexporterdown{{ end }}"

      - alert: RayServeClusterNameClash
        expr: |
          count without (controller) (
            group without (
              instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
              controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
              helm_sh_chart, app_kubernetes_io_version
            ) (last_over_time(rayserve_controller_info[1m]) == 1)
          ) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Two Ray clusters are both named {{ $labels.ray_cluster }}"
          description: An alert cannot say which it is about, and the same fault on both is one alert. Give each its own name.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveclusternameclash{{ end }}"

      - alert: RayServeConfigReloadFailed
        expr: |
          topk by (cluster, job, namespace, service) (1,
            max by (cluster, job, namespace, service, reason) (rayserve_exporter_config_problem)
          )
          or ignoring (reason) (
            min by (cluster, job, namespace, service) (rayserve_exporter_config_last_reload_successful)
            or min by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_config_last_reload_successful[4m]))
          ) == 0
        for: 5m
        labels:
          severity: warning
          reason: ""
        annotations:
          summary: ray-serve-exporter refused its new config file
          description: It keeps the old config for now, and will not start again with this one. Run check-config.
          reason: '{{ or $labels.reason "unknown" }}'
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveconfigreloadfailed{{ end }}"

      - alert: RayServeHistoryNotKept
        expr: |
          (
            min by (cluster, job, namespace, service) (rayserve_exporter_history_up)
            or min by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_history_up[4m]))
          ) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ray-serve-exporter is not keeping its history
          description: Monitoring goes on, but incidents will be lost at a restart. The exporter's log names the cause.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservehistorynotkept{{ end }}"

      - alert: RayServeDiscoveryFailing
        expr: |
          (
            min by (cluster, job, namespace, service) (rayserve_exporter_discovery_up)
            or min by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_discovery_up[4m]))
          ) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ray-serve-exporter cannot list RayServices
          description: Known clusters are still watched, but new ones and upgrades are missed.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservediscoveryfailing{{ end }}"

      - alert: RayServeDiscoveryEmpty
        expr: |
          (
            max by (cluster, job, namespace, service) (rayserve_exporter_discovered_services)
            or max by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_discovered_services[4m]))
          ) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: ray-serve-exporter finds no RayService
          description: No RayService matches its namespaces and selector.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservediscoveryempty{{ end }}"

      - alert: RayServeServiceUnreadable
        expr: |
          (
            max by (cluster, job, namespace, service) (rayserve_exporter_discovery_unreadable_services)
            or max by (cluster, job, namespace, service) (last_over_time(rayserve_exporter_discovery_unreadable_services[4m]))
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: ray-serve-exporter cannot read a RayService
          description: "RayServices that cannot be read: {{ $value }}. The exporter's log names them."
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveserviceunreadable{{ end }}"
