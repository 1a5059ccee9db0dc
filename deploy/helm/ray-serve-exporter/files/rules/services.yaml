# Series that follow a RayService from one cluster to the next, for objectives and long-range graphs.
groups:
  - name: rayserve-services
    rules:
      # 1 for each application's status on the active cluster, 0 for every other status.
      - record: ray_service:rayserve_application_status:active
        expr: |
          max by (ray_namespace, ray_service, application, status) (
            rayserve_application_status
            and ignoring (application, status, role, ray_version) rayserve_cluster_info{role="active"}
            unless on (job, instance, ray_namespace, ray_cluster) (
              rayserve_up
              unless rayserve_controller_up == 1
              and on (ray_namespace, ray_cluster) rayserve_controller_up == 1
            )
          )

      # 1 while an application is serving or degraded, and 0 while it is down. Absent while it is starting or
      # unknown (as while DELETING), while its cluster takes no traffic, and while no exporter sees it.
      - record: ray_cluster:rayserve_application_availability:up
        expr: |
          1 - max by (ray_namespace, ray_service, ray_cluster, application) (
            rayserve_application_availability{availability="down"}
            and ignoring (application, availability) rayserve_controller_up == 1
            and ignoring (application, availability) rayserve_cluster_traffic_ratio > 0
            unless ignoring (availability) rayserve_application_availability{availability=~"starting|unknown"} == 1
          )

      # The same, with the clusters of a RayService as one. Any other cluster keeps its name.
      - record: ray_service:rayserve_application_availability:up
        expr: |
          min without (ray_cluster) (ray_cluster:rayserve_application_availability:up{ray_service!=""})
          or ray_cluster:rayserve_application_availability:up{ray_service=""}
