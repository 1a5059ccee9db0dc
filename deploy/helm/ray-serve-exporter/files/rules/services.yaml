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
