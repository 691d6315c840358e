"""/metrics. docs/monitoring.md lists each one."""
