# Scrapes an exporter on this machine and sends alerts to an Alertmanager on this machine.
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
