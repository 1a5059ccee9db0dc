apiVersion: 1
providers:
  - name: ray-serve-exporter
    type: file
    folder: Ray Serve
    options:
      path: /var/lib/grafana/dashboards
