# Scrapes an exporter and a Ray on this machine, and sends alerts to an Alertmanager on this machine.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/*.yaml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # The rules know the exporter by this job name. List every replica and every shard.
  - job_name: ray-serve-exporter
    static_configs:
      - targets: ["127.0.0.1:9265"]

  # Ray's own metrics, for the request alerts and panels: one such job for each cluster. See docs/requests.md.
  # If Ray has token authentication on, uncomment both `authorization` lines. If not, it refuses a token.
  - job_name: ray
    honor_labels: true # a target label named `application` must not displace Ray's
    # authorization: {type: Bearer, credentials_file: /etc/prometheus/ray-token}
    http_sd_configs:
      - url: http://127.0.0.1:8265/api/prometheus/sd
        # authorization: {type: Bearer, credentials_file: /etc/prometheus/ray-token}
    relabel_configs:
      - target_label: ray_cluster
        replacement: default # the exporter's name for this cluster
