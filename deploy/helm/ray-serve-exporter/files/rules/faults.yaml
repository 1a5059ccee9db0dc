# Works out rayserve:fault, on which alerts.yaml fires. The rules run in order, in three steps:
#
#   rayserve:reported   what each exporter replica says
#   rayserve:observed   the same, merged across replicas, without the labels of the scrape
#   rayserve:fault      what deserves an alert, kept while nothing shows that it has ended
#
# A series with the label alertname is a symptom of that alert. One with the label fact is context.
groups:
  - name: rayserve-faults
    rules:
      # Step 1: what each replica says.

      # Read first and again last. A scrape can land between two rules, and a symptom that is absent
      # only counts as cured if the exporter had a current answer all along.
      - record: rayserve:reported
        labels: {fact: current}
        expr: rayserve_controller_up == 1

      - record: rayserve:reported
        labels: {alertname: RayServeApplicationDeployFailed}
        expr: rayserve_application_failing{status="DEPLOY_FAILED"} == 1

      - record: rayserve:reported
        labels: {alertname: RayServeApplicationUnhealthy}
        expr: rayserve_application_failing{status="UNHEALTHY"} == 1

      # target_capacity_ratio is there for as long as the state gauges are, so through a failed poll.
      - record: rayserve:reported
        labels: {alertname: RayServeApplicationMissing}
        expr: |
          rayserve_application_expected
          unless ignoring (status) rayserve_application_status{status="RUNNING"}
          and ignoring (application) (rayserve_target_capacity_ratio or rayserve_controller_up == 1)

      # Ray 2.9 may not give an autoscaled deployment's target.
      - record: rayserve:reported
        labels: {alertname: RayServeDeploymentDown}
        expr: |
          sum without (state) (
            rayserve_deployment_replicas{state=~"RUNNING|RECOVERING|UPDATING|PENDING_MIGRATION"}
          ) == 0
          and (
            rayserve_deployment_target_replicas
            or rayserve_deployment_min_replicas + ignoring (state) rayserve_deployment_replicas{state="STARTING"}
          ) > 0
          unless ignoring (deployment, status) rayserve_application_status{status="DELETING"} == 1

      # A long rollout is not stuck while it still brings replicas up.
      - record: rayserve:reported
        labels: {alertname: RayServeDeployStuck}
        expr: |
          rayserve_application_status{status=~"DEPLOYING|NOT_STARTED"} == 1
          unless ignoring (status, deployment, event) (
            rayserve_deployment_events_total{event="replica_started"}
            > rayserve_deployment_events_total{event="replica_started"} offset 5m
          )

      - record: rayserve:reported
        labels: {alertname: RayServeDeleteStuck}
        expr: rayserve_application_status{status="DELETING"} == 1

      - record: rayserve:reported
        labels: {alertname: RayServeReplicasNotScheduled}
        expr: max without (reason) (rayserve_deployment_problem{reason="not_scheduled"})

      - record: rayserve:reported
        labels: {alertname: RayServeDeploymentAtMaximum}
        expr: |
          (rayserve_deployment_target_replicas or ignoring (state) rayserve_deployment_replicas{state="RUNNING"})
          >= ignoring (state) (rayserve_deployment_max_replicas > rayserve_deployment_min_replicas)

      - record: rayserve:reported
        labels: {alertname: RayServeProxyUnhealthy}
        expr: rayserve_proxies{status="UNHEALTHY"} > 0

      # An incremental upgrade is not stuck while it still moves traffic.
      - record: rayserve:reported
        labels: {alertname: RayServeUpgradeStuck}
        expr: |
          rayserve_cluster_info{role="pending"}
          unless ignoring (role, ray_version) changes(rayserve_cluster_traffic_ratio[5m]) > 0

      # The next three count the scrapes that brought a failure, so a lost node is one failure however
      # many replicas it ran. Counters outlive their owner; its gauges say whether it still exists.
      - record: rayserve:reported
        labels: {alertname: RayServeReplicasFailing}
        expr: |
          sum without (event) (
            changes(rayserve_deployment_events_total{event=~"replica_failed|replica_start_failed"}[15m])
            - resets(rayserve_deployment_events_total{event=~"replica_failed|replica_start_failed"}[15m])
          ) > 0
          and on (ray_namespace, ray_cluster, application, deployment) rayserve_deployment_replicas{state="RUNNING"}

      - record: rayserve:reported
        labels: {alertname: RayServeApplicationFlapping}
        expr: |
          changes(rayserve_application_events_total{event="unhealthy"}[15m])
          - resets(rayserve_application_events_total{event="unhealthy"}[15m]) > 0
          and on (ray_namespace, ray_cluster, application) rayserve_application_status{status="RUNNING"}

      - record: rayserve:reported
        labels: {alertname: RayServeControllerRestarting}
        expr: |
          sum without (event) (
            changes(rayserve_cluster_events_total{event=~"controller_restarted|controller_replaced"}[30m])
            - resets(rayserve_cluster_events_total{event=~"controller_restarted|controller_replaced"}[30m])
          ) > 0

      - record: rayserve:reported
        labels: {alertname: RayServeApplicationUnreadable}
        expr: rayserve_unreadable_applications > 0

      - record: rayserve:reported
        labels: {fact: problem}
        expr: |
          rayserve_application_problem
          or rayserve_deployment_problem
          or increase(rayserve_poll_failures_total[3m]) > 0

      - record: rayserve:reported
        labels: {fact: not_running}
        expr: rayserve_application_status{status!~"RUNNING|DELETING"} == 1

      - record: rayserve:reported
        labels: {fact: up}
        expr: rayserve_up

      - record: rayserve:reported
        labels: {fact: no_controller}
        expr: rayserve_controller_up == 0

      - record: rayserve:reported
        labels: {fact: pending}
        expr: rayserve_cluster_info{role="pending"}

      - record: rayserve:reported
        labels: {fact: traffic}
        expr: rayserve_cluster_traffic_ratio

      # A process that listed the cluster, and still runs, no longer lists it.
      - record: rayserve:reported
        labels: {fact: removed}
        expr: |
          last_over_time(rayserve_cluster_traffic_ratio[3m])
          unless rayserve_cluster_traffic_ratio
          and on (job, instance) rayserve_exporter_shards
          unless on (job, instance) changes(rayserve_exporter_start_timestamp_seconds[3m]) > 0

      - record: rayserve:reported
        labels: {fact: still_current}
        expr: rayserve_controller_up == 1

      # Step 2: merge the replicas. Any replica's word is enough, unless it has lost sight of a cluster
      # that another still sees. The test on timestamp(), here and in step 3, ignores series that a
      # restart of Prometheus left without their end marker.
      #
      # If your scrape adds other labels that differ between exporter pods, add them to this list.
      - record: rayserve:observed
        expr: |
          label_replace(
            max without (
              job, instance, namespace, service, pod, container, endpoint, node,
              kubernetes_namespace, kubernetes_pod_name, kubernetes_node, pod_template_hash,
              controller_revision_hash, statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index,
              helm_sh_chart, app_kubernetes_io_version,
              status, state, event, role, ray_version
            ) (
              rayserve:reported
              unless timestamp(rayserve:reported) < time() - 90
              unless (
                rayserve:reported{fact=~"|not_running"}
                and on (job, instance, ray_namespace, ray_cluster) (
                  rayserve_up
                  unless rayserve_controller_up == 1
                  and on (ray_namespace, ray_cluster) rayserve_controller_up == 1
                )
              )
            ),
            "namespace", "$1", "ray_namespace", "(.+)"
          )

      - record: rayserve:observed
        labels: {alertname: RayServeClusterUnreachable}
        expr: max without (fact) (rayserve:observed{fact="up"}) == 0

      # The window bridges the failed polls of a head that keeps crashing before Serve has started.
      - record: rayserve:observed
        labels: {alertname: RayServeControllerGone}
        expr: |
          max without (fact) (max_over_time(rayserve:observed{fact="no_controller"}[150s]))
          unless ignoring (fact) rayserve:observed{fact="current"}

      # Step 3: decide.

      - record: rayserve:exporter_shards:missing
        expr: |
          max by (cluster, job, namespace, service) (rayserve_exporter_shards)
          - count by (cluster, job, namespace, service) (
            group by (cluster, job, namespace, service, shard) (rayserve_exporter_shards)
          )

      # Present while a cluster may be unlisted only because its exporter is away or cannot discover it.
      - record: rayserve:exporter:incomplete
        expr: |
          group(
            absent(rayserve_exporter_shards)
            or rayserve:exporter_shards:missing > 0
            or rayserve_exporter_discovery_up == 0
            or up{job="ray-serve-exporter"} == 0
          )

      # Each cluster's share of traffic, remembered until the cluster is known to be removed.
      - record: rayserve:cluster_traffic_ratio:remembered
        expr: |
          max without (fact) (rayserve:observed{fact="traffic"})
          or (
            rayserve:cluster_traffic_ratio:remembered
            and (
              rayserve:cluster_traffic_ratio:remembered and on () max_over_time(rayserve:exporter:incomplete[5m])
              or max without (fact) (max_over_time(rayserve:observed{fact="traffic"}[5m]))
            )
            unless ignoring (fact) rayserve:observed{fact="removed"}
          )

      # The deployments that have had a running replica, and when each was last listed. They are kept
      # for a day after that, to outlast the loss of a head.
      - record: rayserve:deployment_served:timestamp
        expr: |
          time() * group by (ray_namespace, ray_cluster, application, deployment) (
            rayserve_deployment_replicas{state="RUNNING"} > 0
            or rayserve_deployment_replicas{state="RUNNING"}
              and on (ray_namespace, ray_cluster, application, deployment) rayserve:deployment_served:timestamp
          )
          or rayserve:deployment_served:timestamp > time() - 86400

      # Symptoms that start no alert, though they keep one firing. Alertmanager cannot inhibit these:
      # they outlast their cause, and would notify as soon as it was cured.
      - record: rayserve:excused
        expr: |
          # Fewer than three failures are no pattern.
          rayserve:observed{alertname=~"RayServe(ReplicasFailing|ApplicationFlapping|ControllerRestarting)"} < 3

          # A RayService's next cluster gets 15 minutes to come up.
          or (
            rayserve:observed{alertname=~"RayServe(ClusterUnreachable|ControllerGone|ApplicationMissing|DeploymentDown)"}
            and ignoring (alertname, application, deployment, fact) (
              rayserve:observed{fact="pending"}
              unless max_over_time(rayserve:observed{fact="pending"}[10m] offset 15m)
              and ignoring (fact) rayserve:cluster_traffic_ratio:remembered == 0
            )
          )

          # A first deploy that takes long is stuck, not an outage.
          or (
            rayserve:observed{alertname="RayServeDeploymentDown"}
            and ignoring (alertname, deployment, fact) rayserve:observed{fact="not_running"}
            unless on (ray_namespace, ray_cluster, application, deployment) rayserve:deployment_served:timestamp
          )

          # The exporter cannot name what it cannot read, so those may be the absent applications.
          or (
            rayserve:observed{alertname="RayServeApplicationMissing"}
            and ignoring (application, alertname) (
              count without (application) (rayserve:observed{alertname="RayServeApplicationMissing"})
              <= ignoring (alertname) rayserve:observed{alertname="RayServeApplicationUnreadable"}
            )
          )

          # Ray's retries move a broken application between its two failed statuses. The first alert stands.
          or (
            rayserve:observed{alertname="RayServeApplicationDeployFailed"}
            and on (ray_namespace, ray_cluster, application)
              ALERTS{alertname="RayServeApplicationUnhealthy", alertstate="firing"}
          )
          or (
            rayserve:observed{alertname="RayServeApplicationUnhealthy"}
            and on (ray_namespace, ray_cluster, application) ALERTS{alertname="RayServeApplicationDeployFailed"}
          )

          # Another alert has already told of these failures, or of what holds things up.
          or (
            rayserve:observed{alertname=~"RayServe(ReplicasFailing|ApplicationFlapping)"}
            and on (ray_namespace, ray_cluster, application) max_over_time(ALERTS{
              alertname=~"RayServe(Application(DeployFailed|Unhealthy|Flapping)|DeploymentDown|ReplicasFailing)",
              alertstate="firing"
            }[15m])
          )
          or (
            rayserve:observed{alertname="RayServeControllerRestarting"}
            and on (ray_namespace, ray_cluster) max_over_time(ALERTS{
              alertname=~"RayServe(ClusterUnreachable|ControllerGone)", alertstate="firing"
            }[30m])
          )
          or (
            rayserve:observed{alertname="RayServeDeployStuck"}
            and on (ray_namespace, ray_cluster, application) ALERTS{
              alertname=~"RayServe(Application(DeployFailed|Unhealthy)|DeploymentDown|Replicas(NotScheduled|Failing))",
              alertstate="firing"
            }
          )
          or (
            rayserve:observed{alertname="RayServeUpgradeStuck"}
            and on (ray_namespace, ray_cluster) ALERTS{
              alertname=~"RayServe(Cluster.+|Controller.+|Application.+|DeploymentDown|DeployStuck|Replicas.+)",
              alertstate="firing"
            }
          )

      # Firing alerts whose symptom may be out of sight rather than cured.
      - record: rayserve:held
        expr: |
          group without (severity, reason) (
            (
              # No exporter has a current answer from the cluster.
              (
                rayserve:fault
                unless ignoring (alertname, application, deployment, severity, reason, fact)
                  (rayserve:observed{fact="current"} and ignoring (fact) rayserve:observed{fact="still_current"})
                unless (
                  rayserve:fault{alertname="RayServeClusterUnreachable"}
                  and ignoring (alertname, severity, reason, fact) rayserve:observed{fact="up"} == 1
                )
              )

              # Not RUNNING yet. An exporter that starts during a retry has not seen the failure.
              or (
                rayserve:fault{alertname=~"RayServeApplication(DeployFailed|Unhealthy)"}
                and ignoring (alertname, severity, reason, fact) rayserve:observed{fact="not_running"}
              )

              # Ray lists no deployments while an application builds.
              or (
                rayserve:fault{deployment!=""}
                and on (ray_namespace, ray_cluster, application) (
                  rayserve_application_deployments_hidden == 1
                  unless ignoring (status) rayserve_application_status{status="DELETING"} == 1
                )
              )

              # A submit clears Ray's message for a while, though the replica still waits.
              or (
                rayserve:fault{alertname="RayServeReplicasNotScheduled"}
                and on (ray_namespace, ray_cluster, application, deployment) (
                  rayserve_deployment_replicas{state="STARTING"} > 0
                  unless ignoring (state, reason) rayserve_deployment_problem
                )
              )

              # The application is absent, and may be one that the exporter cannot read.
              or (
                rayserve:fault{application!="", alertname!="RayServeApplicationMissing"}
                and on (ray_namespace, ray_cluster) rayserve_unreadable_applications > 0
                unless on (ray_namespace, ray_cluster, application) rayserve_application_status{status="RUNNING"}
              )
            ) == 1
            and on (alertname, ray_namespace, ray_cluster, application, deployment)
              ALERTS{alertname=~"RayServe.+", alertstate="firing"}
          )

      # The present reason of each cluster, application or deployment, else its last one, else none.
      - record: rayserve:reason
        expr: |
          max without (fact) (rayserve:observed{fact="problem"})
          or ignoring (reason) group without (alertname, severity) (rayserve:fault == 1)
          or ignoring (reason) group without (alertname) (rayserve:observed{alertname!=""})

      # 1 for each fault, with its reason and the highest severity that its cluster deserves; then 0, once.
      - record: rayserve:fault
        expr: |
          group without () (
            rayserve:observed{alertname!=""}
            unless timestamp(rayserve:observed) < time() - 90
            unless (
              rayserve:excused
              unless on (alertname, ray_namespace, ray_cluster, application, deployment)
                ALERTS{alertname=~"RayServe.+", alertstate="firing"}
            )
            or rayserve:held
          )
          * ignoring (alertname, reason) group_left (reason)
            group without () (topk without (reason) (1, rayserve:reason))
          * ignoring (alertname, application, deployment, reason, severity) group_left (severity)
            group without () (
              label_replace(rayserve:cluster_traffic_ratio:remembered > 0, "severity", "critical", "", "")
              or label_replace(rayserve:cluster_traffic_ratio:remembered == 0, "severity", "warning", "", "")
            )
          or (rayserve:fault == 1) * 0
