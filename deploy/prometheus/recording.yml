# Counters are each replica's own, and are summed. Gauges come from the shared store, so their maximum is taken.
groups:
  - name: demur-recording
    rules:
      - record: demur:decisions:rate5m
        expr: sum by (job, model, outcome, reason) (rate(demur_decisions_total[5m]))
      - record: demur:reject_rate:ratio5m
        expr: |
          sum by (job, model) (demur:decisions:rate5m{outcome="rejected"})
            / (sum by (job, model) (demur:decisions:rate5m) > 0)
      - record: demur:labels:rate5m
        expr: sum by (job, model, source) (rate(demur_labels_total[5m]))
      - record: demur:requests:rate5m
        expr: sum by (job, status) (rate(demur_request_duration_seconds_count{route=~"/v[12]/.*"}[5m]))
      - record: demur:predict_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(demur_request_duration_seconds_bucket{route=~".*/(predict|infer)", status="200"}[5m])
          )) >= 0
