# RAY_DASHBOARD_ADDRESS=http://HEAD:8265 docker compose --file deploy/compose.yaml up --build
name: ray-serve-exporter

services:
  exporter:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      RAY_DASHBOARD_ADDRESS: ${RAY_DASHBOARD_ADDRESS:-http://host.docker.internal:8265}
      RAY_AUTH_TOKEN: # passed on if it is set
      RAY_SERVE_EXPORTER_WEB_EXTERNAL_URL: ${RAY_SERVE_EXPORTER_WEB_EXTERNAL_URL:-http://127.0.0.1:9265}
    volumes:
      - history:/state
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:9265:9265"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    configs:
      - source: prometheus
        target: /etc/prometheus/prometheus.yml
    volumes:
      - ./prometheus/rules:/etc/prometheus/rules:ro
      - prometheus:/prometheus
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.3
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      # Anyone on this machine may look, and there is no admin with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    volumes:
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

configs:
  prometheus:
    content: |
      global: {scrape_interval: 15s, evaluation_interval: 15s}
      rule_files: [rules/*.yaml]
      scrape_configs:
        - job_name: ray-serve-exporter
          honor_labels: true
          static_configs: [{targets: ["exporter:9265"]}]

        # Ray's own metrics, from each node. A Ray without auth refuses a token, so none is sent unless it is set.
        - job_name: ray
          honor_labels: true
          ${RAY_AUTH_TOKEN:+authorization:}
            ${RAY_AUTH_TOKEN:+type: Bearer}
            ${RAY_AUTH_TOKEN:+credentials: '${RAY_AUTH_TOKEN}'}
          http_sd_configs:
            - url: ${RAY_DASHBOARD_ADDRESS:-http://host.docker.internal:8265}/api/prometheus/sd
              refresh_interval: 15s
              ${RAY_AUTH_TOKEN:+authorization:}
                ${RAY_AUTH_TOKEN:+type: Bearer}
                ${RAY_AUTH_TOKEN:+credentials: '${RAY_AUTH_TOKEN}'}
          relabel_configs:
            # The exporter's name for the cluster.
            - {target_label: ray_cluster, replacement: default}
            # A Ray on the Docker host may list 127.0.0.1, which here is the container itself.
            - source_labels: [__address__]
              regex: '127\.0\.0\.1:(\d+)'
              target_label: __address__
              replacement: host.docker.internal:$$1

volumes:
  history:
  prometheus:
