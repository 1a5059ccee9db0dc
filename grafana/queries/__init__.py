"""The PromQL behind the panels. It needs no recording rule, and a second exporter replica doubles nothing."""
