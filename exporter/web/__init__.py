"""The HTTP side: metrics, API, status page and Swagger UI."""
