# For `ray-serve-exporter run --config.file`. docs/configuration.md explains each key.
clusters:
  - name: prod
    address: http://ray-head.prod.example:8265
    labels:
      team: search
    expected_applications: [shop, orders]
  - name: staging
    address: https://ray.staging.example/dashboard
    api_type: all
    headers:
      X-Scope: staging
    # token_file: staging.token
    # ca_file: ca.pem
