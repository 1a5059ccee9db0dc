"""Each metric declared once, and the page that Prometheus scrapes."""
