# An example for an Alertmanager of your own. Replace the two receivers with your pager, chat or mail.
route:
  receiver: team
  group_by: [alertname, model]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity = critical]
      receiver: on-call

receivers:
  - name: team
    webhook_configs:
      - url: https://alerts.example.org/team
  - name: on-call
    webhook_configs:
      - url: https://alerts.example.org/on-call
