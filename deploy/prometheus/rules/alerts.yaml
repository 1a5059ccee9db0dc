# One alert for each condition that the exporter decides. Written by `make generate` from
# exporter/verdict/kinds.py; change your own copy freely.
#
# The series' value is how long the condition has held, and 0 once it has ended. In each rule:
#   last_over_time(...[1m]) > 0     rides out a failed scrape
#   last_over_time(...[5m]) > N     keeps an alert that is already due through an exporter restart
#   max without (...)               makes one alert of all exporter replicas
#   topk without (...)              makes one alert of changing details
# The labels in topk's `without` are then blanked, so that a change in one does not notify again.
#
# The two rules with `bottomk` are for a cluster that is out of sight. An exporter replica that still sees
# it adds a 0, which wins. It adds none if no exporter in sight of Ray knows the controller that the cluster
# last had: then they watch two clusters of one name.
groups:
  - name: rayserve-outages
    rules:
      - alert: RayServeApplicationDown
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="down"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="down"}[5m]) > 120
          ))
        for: 2m
        labels: &labels
          severity: "{{ $labels.severity }}"
          namespace: "{{ with or $labels.ray_namespace $labels.namespace }}{{ . }}{{ end }}"
          exporter_namespace: "{{ with $labels.namespace }}{{ . }}{{ end }}"
          condition: ""
          deployment: ""
          reason: ""
          exception: ""
          cause: ""
          replicas: ""
          url: ""
        annotations:
          <<: &annotations
            description: >-
              {{ with $labels.replicas }}{{ with $labels.deployment }}Live replicas of {{ . }}{{ else
              }}Working proxies{{ end }}: {{ . }}.
              {{ end }}Reason: {{ or $labels.reason "unknown" }}.
              {{ with $labels.exception }}Exception: {{ . }}.
              {{ end }}{{ with $labels.cause }}The last replica to fail: {{ . }}.
              {{ end }}See {{ $labels.url }}
            reason: '{{ or $labels.reason "unknown" }}'
            status_url: "{{ $labels.url }}"
          summary: "{{ or $labels.exported_application $labels.application }} is down on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationdown{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Requests fail or queue. Roll back if a release came just before; otherwise mend the error."

      - alert: RayServeApplicationMissing
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="missing"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="missing"}[5m]) > 120
          ))
        for: 2m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} is missing on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationmissing{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Submit the whole Serve config again. If it is meant to be gone, stop expecting it."

      - alert: RayServeDeploymentDown
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="cold_start_stuck"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="cold_start_stuck"}[5m]) > 60
          ))
        for: 1m
        labels: &labels_but_deployment
          severity: "{{ $labels.severity }}"
          namespace: "{{ with or $labels.ray_namespace $labels.namespace }}{{ . }}{{ end }}"
          exporter_namespace: "{{ with $labels.namespace }}{{ . }}{{ end }}"
          condition: ""
          reason: ""
          exception: ""
          cause: ""
          replicas: ""
          url: ""
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }}/{{ $labels.deployment }} does not wake from zero on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservedeploymentdown{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Requests are queueing. See what its replica waits for: most often a node."

      - alert: RayServeProxyUnhealthy
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="proxies_failing"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="proxies_failing"}[5m]) > 120
          ))
        for: 2m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "Serve's proxies fail on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveproxyunhealthy{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Requests to those nodes fail. Read the proxy's log, and free its port or the node's CPU."

      - alert: RayServeControllerGone
        expr: |
          bottomk without (condition,severity,reason,url,instance,pod,node,kubernetes_pod_name,kubernetes_node,pod_template_hash,controller_revision_hash,
           statefulset_kubernetes_io_pod_name,apps_kubernetes_io_pod_index,helm_sh_chart,app_kubernetes_io_version) (1,
           last_over_time(rayserve_condition_duration_seconds{condition="no_controller"}[5m]) > 0
           or 0 * (rayserve_controller_up == 1) unless on (ray_cluster)
           (last_over_time(rayserve_watched[1m]) unless on (controller) rayserve_controller_info)
          ) > 0
        for: 3m
        labels: &labels_out_of_sight
          severity: "{{ $labels.severity }}"
          namespace: "{{ with or $labels.ray_namespace $labels.namespace }}{{ . }}{{ end }}"
          exporter_namespace: "{{ with $labels.namespace }}{{ . }}{{ end }}"
          condition: ""
          reason: ""
          url: ""
          instance: ""
          pod: ""
          node: ""
          kubernetes_pod_name: ""
          kubernetes_node: ""
          pod_template_hash: ""
          controller_revision_hash: ""
          statefulset_kubernetes_io_pod_name: ""
          apps_kubernetes_io_pod_index: ""
          helm_sh_chart: ""
          app_kubernetes_io_version: ""
        annotations:
          <<: *annotations
          summary: "There is no Serve controller on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservecontrollergone{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Nothing deploys, scales or recovers. Keep the head up, then submit the Serve config again."

      - alert: RayServeClusterUnreachable
        expr: |
          bottomk without (condition,severity,reason,url,instance,pod,node,kubernetes_pod_name,kubernetes_node,pod_template_hash,controller_revision_hash,
           statefulset_kubernetes_io_pod_name,apps_kubernetes_io_pod_index,helm_sh_chart,app_kubernetes_io_version) (1,
           last_over_time(rayserve_condition_duration_seconds{condition="unreachable"}[5m]) > 0
           or 0 * (rayserve_up == 1) unless on (ray_cluster)
           (last_over_time(rayserve_watched[1m]) unless on (controller) rayserve_controller_info)
          ) > 0
        for: 3m
        labels: *labels_out_of_sight
        annotations:
          <<: *annotations
          summary: "Ray's dashboard is unreachable on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveclusterunreachable{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Nothing is known of its applications. Check the head, the address and the token."

      - alert: RayServeServiceNoEndpoints
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="no_endpoints"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="no_endpoints"}[5m]) > 120
          ))
        for: 2m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "The RayService has no endpoints on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveservicenoendpoints{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Clients reach nothing. Check the readiness of the Ray pods, and the selector of the serve Service."

  - name: rayserve-warnings
    rules:
      - alert: RayServeApplicationDeployFailed
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="deploy_failed"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="deploy_failed"}[5m]) > 120
          ))
        for: 2m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} failed to deploy on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationdeployfailed{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Roll back, or mend the error and deploy again. Until then Ray may not replace replicas that die."

      - alert: RayServeApplicationUnhealthy
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="unhealthy"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="unhealthy"}[5m]) > 180
          ))
        for: 3m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} is unhealthy on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationunhealthy{{ else }}{{ $labels.url }}{{ end }}"
          advice: "It lost a replica that Ray has not replaced. See why the replacement does not start."

      - alert: RayServeDeployStuck
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="deploy_stuck"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="deploy_stuck"}[5m]) > 600
          ))
        for: 10m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} is stuck deploying on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservedeploystuck{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Free whatever its import or constructor waits for, or roll back."

      - alert: RayServeDeleteStuck
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="delete_stuck"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="delete_stuck"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} is stuck deleting on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservedeletestuck{{ else }}{{ $labels.url }}{{ end }}"
          advice: "A replica has not stopped. End its requests, or its process."

      - alert: RayServeReplicasNotScheduled
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="not_scheduled"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="not_scheduled"}[5m]) > 900
          ))
        for: 15m
        labels: *labels_but_deployment
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }}/{{ $labels.deployment }} waits for a node on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservereplicasnotscheduled{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Add a node with the resources that it needs, or ask for fewer."

      - alert: RayServeReplicasFailing
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="replicas_failing"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="replicas_failing"}[5m]) > 420
          ))
        for: 7m
        labels: *labels_but_deployment
        annotations:
          <<: *annotations
          summary: "Replicas of {{ or $labels.exported_application $labels.application }}/{{ $labels.deployment }} keep failing on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservereplicasfailing{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Look at the causes of its failed replicas: often memory, lost nodes or a strict health check."

      - alert: RayServeApplicationFlapping
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="flapping"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="flapping"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }} keeps turning unhealthy on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationflapping{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Look at the causes of its failed replicas."

      - alert: RayServeDeploymentAtMaximum
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="at_maximum"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="at_maximum"}[5m]) > 1200
          ))
        for: 20m
        labels: *labels_but_deployment
        annotations:
          <<: *annotations
          summary: "{{ or $labels.exported_application $labels.application }}/{{ $labels.deployment }} is at its maximum on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservedeploymentatmaximum{{ else }}{{ $labels.url }}{{ end }}"
          advice: "More load will queue. Raise max_replicas, or find what made requests slower."

      - alert: RayServeControllerRestarting
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="controller_restarting"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="controller_restarting"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "The Serve controller keeps restarting on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayservecontrollerrestarting{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Give the head more memory, and keep replicas off it."

      - alert: RayServeUpgradeStuck
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="upgrade_stuck"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="upgrade_stuck"}[5m]) > 3000
          ))
        for: 50m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "The RayService's upgrade is stuck on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveupgradestuck{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Read `kubectl describe rayservice` and the operator's log."

      - alert: RayServeApplicationUnreadable
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="unreadable"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="unreadable"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "Ray's description of {{ or $labels.exported_application $labels.application }} cannot be read on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveapplicationunreadable{{ else }}{{ $labels.url }}{{ end }}"
          advice: "That application is not watched. Upgrade the exporter, or report it with the Ray version."

      - alert: RayServeConfigNotApplied
        expr: |
          topk without (deployment, reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="config_not_applied"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="config_not_applied"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "The RayService's config of {{ or $labels.exported_application $labels.application }} has not reached Ray on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveconfignotapplied{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Ray may have refused it. Read `kubectl describe rayservice` and the operator's log."

      - alert: RayServeServiceInvalid
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="service_invalid"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="service_invalid"}[5m]) > 120
          ))
        for: 2m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "KubeRay refuses the RayService on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveserviceinvalid{{ else }}{{ $labels.url }}{{ end }}"
          advice: "The operator has stopped acting on it. `kubectl describe rayservice` names the field to mend."

      - alert: RayServeServiceWithoutCluster
        expr: |
          topk without (reason, exception, cause, replicas, url) (1, max without (
           instance, pod, node, kubernetes_pod_name, kubernetes_node, pod_template_hash,
           controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
           helm_sh_chart, app_kubernetes_io_version
          ) (
           last_over_time(rayserve_condition_duration_seconds{condition="no_cluster"}[1m]) > 0
           or last_over_time(rayserve_condition_duration_seconds{condition="no_cluster"}[5m]) > 300
          ))
        for: 5m
        labels: *labels
        annotations:
          <<: *annotations
          summary: "The RayService has no cluster on {{ or $labels.ray_cluster $labels.ray_service }}"
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserveservicewithoutcluster{{ else }}{{ $labels.url }}{{ end }}"
          advice: "Check that the KubeRay operator runs and watches this namespace."
