"""What happened, kept beyond the process: incidents, events, releases and availability."""
