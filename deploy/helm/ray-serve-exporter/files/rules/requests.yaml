# Alerts on what clients get, from Ray's own metrics. docs/requests.md has the scrape that they need.
#
# The exporter sets rayserve_requests_muted while an application is starting, is paged for already, or takes
# no traffic. Keep each `for` longer than its ranges, or the errors of an outage that has ended will page.
# runbook_url is empty until docs/runbooks.md is replaced with an address.
groups:
  - name: rayserve-requests
    rules:
      # More than 0.1 requests a second fail, and more than a fifth of all.
      # A histogram's count has the same name in every Ray. The plain counters have no _total in Ray 2.9.
      - alert: RayServeRequestsFailing
        expr:
          sum by (ray_namespace, ray_cluster, application) (
            rate(ray_serve_http_request_latency_ms_count{status_code=~"5..|408|timeout"}[2m])
            or rate(ray_serve_grpc_request_latency_ms_count{status_code=~".*(INTERNAL|UNAVAILABLE|EXCEEDED|EXHAUSTED)"}[2m])
          ) > 0.1 > 0.2 * sum by (ray_namespace, ray_cluster, application) (
            rate(ray_serve_http_request_latency_ms_count[2m]) or rate(ray_serve_grpc_request_latency_ms_count[2m])
          )
          unless on (ray_namespace, ray_cluster, application) rayserve_requests_muted
        for: 3m
        labels:
          severity: critical
          namespace: "{{ with $labels.ray_namespace }}{{ . }}{{ end }}"
        annotations:
          summary: "Requests to {{ $labels.application }} fail on {{ $labels.ray_cluster }}"
          description: >-
            {{ printf "%.1f" $value }} requests a second end in a server error or a timeout, which is more than
            a fifth of all.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserverequestsfailing{{ end }}"
          advice: The replicas run, so read their logs for the exception. Roll back if a release came just before.

      # More than four requests hang: they are in a deployment that finishes none, or their client gave up (499).
      # Each answer, good or bad, makes up for ten. So clients may cancel, and errors are left to the alert above.
      # SessionName is Ray's own id of a cluster. The 1m range bridges a failed scrape. A request that is given up
      # counts as finished too, so the offset lets a new series of 499s get its second sample first.
      - alert: RayServeRequestsHanging
        expr:
          sum by (ray_namespace, ray_cluster, application)
            (max_over_time((ray_serve_replica_processing_queries or ray_serve_deployment_queued_queries)[1m:15s])
            unless on (SessionName, application, deployment) rate(ray_serve_deployment_processing_latency_ms_count[2m] offset 1m) > 0
            or increase(ray_serve_num_http_requests_total{status_code="499"}[2m])
            or -10 * increase(ray_serve_num_http_requests_total{status_code!="499"}[2m]))
          > 4
          unless on (ray_namespace, ray_cluster, application) rayserve_requests_muted
        for: 5m
        labels:
          severity: critical
          namespace: "{{ with $labels.ray_namespace }}{{ . }}{{ end }}"
        annotations:
          summary: "Requests to {{ $labels.application }} hang on {{ $labels.ray_cluster }}"
          description: Requests wait without end, or until their clients give up. Next to none gets an answer.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserverequestshanging{{ end }}"
          advice: Find what the replicas wait for, such as a lock, a GPU or another service. Then replace them.

      # What only the replicas count: a stream that raises after its headers, a call by handle. Also gRPC calls that
      # are given up. These exceed the successes by 0.1 a second. Any other request at a proxy makes up for ten.
      - alert: RayServeRequestsAborted
        expr:
          sum by (ray_namespace, ray_cluster, application) (
            rate(ray_serve_deployment_error_counter_total[2m])
            or -rate(ray_serve_deployment_request_counter_total[2m])
            or -10 * rate(ray_serve_http_request_latency_ms_count[2m])
            or -10 * rate(ray_serve_grpc_request_latency_ms_count{status_code!="CANCELLED"}[2m])
          ) > 0.1
          unless on (ray_namespace, ray_cluster, application) rayserve_requests_muted
        for: 3m
        labels:
          severity: critical
          namespace: "{{ with $labels.ray_namespace }}{{ . }}{{ end }}"
        annotations:
          summary: "Requests to {{ $labels.application }} break off on {{ $labels.ray_cluster }}"
          description: >-
            Most requests end in an exception or a cancellation that is no HTTP error: streams break off, gRPC
            clients give up, or calls by handle raise.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserverequestsaborted{{ end }}"
          advice: The replicas' logs have the exception. If there is none, they hang.

      # A hang with too little traffic for the alerts above. Requests are given up or time out, at least one in every
      # 10 minutes, and none succeeds. One success starts `for` again, so it takes two or three such requests in a row.
      - alert: RayServeRequestsUnanswered
        expr:
          sum by (ray_namespace, ray_cluster, application) (
            (rate(ray_serve_http_request_latency_ms_count{status_code=~"499|408|timeout"}[10m])
            or rate(ray_serve_grpc_request_latency_ms_count{status_code=~"CANCELLED|.*EXCEEDED"}[10m]))
            unless on (SessionName, application)
            (rate(ray_serve_http_request_latency_ms_count{status_code=~"[123].+"}[2m])
            or rate(ray_serve_grpc_request_latency_ms_count{status_code=~".*OK"}[2m])) > 0
          ) > 0
          unless on (ray_namespace, ray_cluster, application) rayserve_requests_muted
        for: 20m
        labels:
          severity: critical
          namespace: "{{ with $labels.ray_namespace }}{{ . }}{{ end }}"
        annotations:
          summary: "Requests to {{ $labels.application }} get no answer on {{ $labels.ray_cluster }}"
          description: For 20 minutes no request has succeeded, while clients have kept giving up or timing out.
          runbook_url: "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#rayserverequestsunanswered{{ end }}"
          advice: Find what the replicas wait for, such as a lock, a GPU or another service. Then replace them.
