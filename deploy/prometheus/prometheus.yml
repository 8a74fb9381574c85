# For docker-compose.yml. /metrics needs no token, and names no meter.
global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files:
  - alerts.yml

scrape_configs:
  # One job for each store: the rules and the Grafana dashboard add up a job's workers.
  - job_name: loadkin
    static_configs:
      - targets: ["worker1:6066", "worker2:6066"]
