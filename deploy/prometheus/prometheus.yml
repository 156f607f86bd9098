# For docker-compose.yml. To send alerts somewhere, add your Alertmanager under `alerting`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [recording.yml, alerts.yml]

scrape_configs:
  - job_name: demur
    authorization:
      credentials_file: /run/secrets/monitor_key
    # Name each replica, never a load balancer: counters are each replica's own.
    static_configs:
      - targets: ["demur:8000"]
