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
          static_configs: [{targets: ["exporter:9265"]}]

volumes:
  prometheus:
