# For a Prometheus in the cluster, with the monitor key mounted. It finds each replica through DNS.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [recording.yml, alerts.yml]

scrape_configs:
  - job_name: demur
    authorization:
      credentials_file: /run/secrets/monitor_key
    dns_sd_configs:
      - { names: [demur-replicas.demur.svc.cluster.local], type: A, port: 8000 }
