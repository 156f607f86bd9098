# A rate alerts only when its whole 95% interval lies above its target, and the service's sequential test does not put
# that down to chance. Targets come from each model's settings, as gauges, so these rules need no editing.
# `runbook` is a path in Demur's repository.
groups:
  - name: demur-quality
    rules:
      - alert: DemurErrorRateAboveTarget
        expr: |
          max by (job, model) (demur_error_rate{bound="lower"}) > max by (job, model) (demur_error_rate_target)
          unless max by (job, model) (demur_target_exceeded{target="max_error_rate"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Audits show that at least {{ $value | humanizePercentage }} of {{ $labels.model }}'s accepted labels are wrong"
          runbook: docs/how-to/runbook.md#demurerrorrateabovetarget
      - alert: DemurClassErrorRateAboveTarget
        expr: |
          max by (job, model, class) (demur_class_error_rate_lower)
            > max by (job, model, class) (demur_class_error_rate_target)
          unless max by (job, model, class) (demur_target_exceeded{target="max_class_error_rates"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.model }} wrongly accepts at least {{ $value | humanizePercentage }} of the class {{ $labels.class }}"
          runbook: docs/how-to/runbook.md#demurclasserrorrateabovetarget
      - alert: DemurRejectRateAboveTarget
        expr: |
          max by (job, model) (demur_reject_rate_lower) > max by (job, model) (demur_reject_rate_target)
          unless max by (job, model) (demur_target_exceeded{target="max_reject_rate"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} rejects at least {{ $value | humanizePercentage }} of its traffic"
          runbook: docs/how-to/runbook.md#demurrejectrateabovetarget
      - alert: DemurClassRejectRateAboveTarget
        expr: |
          max by (job, model, class) (demur_class_reject_rate_lower)
            > max by (job, model, class) (demur_class_reject_rate_target)
          unless max by (job, model, class) (demur_target_exceeded{target="max_class_reject_rates"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} rejects at least {{ $value | humanizePercentage }} of the class {{ $labels.class }}"
          runbook: docs/how-to/runbook.md#demurclassrejectrateabovetarget
      - alert: DemurLiveBlind
        expr: max by (job, model) (demur_live_state{state="blind"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }}'s live promise gets too few labels, and its allowance is growing"
          runbook: docs/how-to/runbook.md#demurliveblind
      - alert: DemurLiveRecovering
        expr: max by (job, model) (demur_live_state{state="recovering"}) == 1
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} has been above its live bound for hours, and has not made it up"
          runbook: docs/how-to/runbook.md#demurliverecovering
      - alert: DemurDrift
        expr: max by (job, model, signal) (demur_drift) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }}'s traffic differs from its data in: {{ $labels.signal }}"
          runbook: docs/how-to/runbook.md#demurdrift

  - name: demur-queue
    rules:
      - alert: DemurQueueOld
        expr: max by (job, model) (demur_review_oldest_seconds) > max by (job, model) (demur_review_wait_target_seconds)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A review of {{ $labels.model }} has waited for {{ $value | humanizeDuration }}"
          runbook: docs/how-to/runbook.md#demurqueueold
      - alert: DemurReviewsOverdue
        # A model with several queues alerts for each, so that the label `queue` can route the alert to its team.
        expr: |
          max by (job, model, queue) (demur_queue_overdue) > 0
          or on (job, model)
          max by (job, model) (demur_reviews_overdue) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} has {{ $value }} overdue{{ with $labels.queue }} in the queue {{ . }}{{ end }}"
          runbook: docs/how-to/runbook.md#demurreviewsoverdue
      - alert: DemurMachineErrorRateAboveTarget
        expr: |
          max by (job, model, reviewer) (demur_machine_error_rate{bound="lower"})
            > on (job, model) group_left max by (job, model) (demur_machine_error_rate_target)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "At least {{ $value | humanizePercentage }} of the labels that {{ $labels.reviewer }} gives for {{ $labels.model }} are wrong"
          runbook: docs/how-to/runbook.md#demurmachineerrorrateabovetarget
      - alert: DemurQueueGrowing
        # More arrives than leaves, and at the reviewers' pace a new review would wait too long. A pace of 0 gives +Inf.
        expr: |
          (
            max by (job, model) (demur_reviews_last_hour{event="arrived"})
              - sum by (job, model) (max by (job, model, event) (demur_reviews_last_hour{event!="arrived"}))
          ) > 10
          and
          3600 * max by (job, model) (demur_reviews_pending)
            / max by (job, model) (demur_reviews_last_hour{event="resolved"})
            > max by (job, model) (demur_review_wait_target_seconds)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }}'s queue grew by {{ $value }} in the last hour"
          runbook: docs/how-to/runbook.md#demurqueuegrowing
      - alert: DemurAuditsStalled
        # Where reviews expire, no audit grows old: they all end unanswered instead.
        expr: |
          max by (job, model) (demur_audit_oldest_seconds) > max by (job, model) (demur_review_wait_target_seconds)
          or
          max by (job, model) (demur_window_audits{state="unanswered"})
            > max by (job, model) (demur_window_audits{state="answered"}) + 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }}'s audits are not being answered, so its error rate is going unmeasured"
          runbook: docs/how-to/runbook.md#demurauditsstalled

  - name: demur-learning
    rules:
      - alert: DemurTrainingFailed
        expr: max by (job, model) (demur_learning_failed) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The last training of {{ $labels.model }} failed"
          runbook: docs/how-to/runbook.md#demurtrainingfailed
      - alert: DemurLearnerMissing
        expr: max by (job, model) (demur_learning_unattended) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A training of {{ $labels.model }} is due, and no learner is running"
          runbook: docs/how-to/runbook.md#demurlearnermissing
      - alert: DemurVersionWaiting
        expr: max by (job, model) (demur_learning_ready) == 1
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: "A better version of {{ $labels.model }} has waited a day for an owner"
          runbook: docs/how-to/runbook.md#demurversionwaiting

  - name: demur-service
    rules:
      - alert: DemurDown
        expr: absent(up{job="demur"} == 1)
        for: 2m
        labels: { severity: critical, job: demur }
        annotations:
          summary: No replica of Demur can be scraped
          runbook: docs/how-to/runbook.md#demurdown
      - alert: DemurReplicaDown
        expr: up{job="demur"} == 0 and on (job) max by (job) (up{job="demur"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The replica {{ $labels.instance }} cannot be scraped"
          runbook: docs/how-to/runbook.md#demurreplicadown
      - alert: DemurDatabaseDown
        expr: min by (job) (demur_database_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Demur cannot read its database
          runbook: docs/how-to/runbook.md#demurdatabasedown
      - alert: DemurRequestsFailing
        expr: sum by (job) (demur:requests:rate5m{status=~"5.."}) / sum by (job) (demur:requests:rate5m) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail"
          runbook: docs/how-to/runbook.md#demurrequestsfailing
      - alert: DemurReloadFailed
        expr: max by (job, model) (demur_model_load_failed) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "What is in the folder of {{ $labels.model }} cannot be served"
          runbook: docs/how-to/runbook.md#demurreloadfailed
      - alert: DemurWebhooksFailing
        # Failed attempts alone would not do: they grow rare as the retries back off.
        expr: |
          max by (job, model) (demur_webhook_deliveries_pending) > 0
          and (
            max by (job, model) (demur_webhook_oldest_seconds) > 600
            or
            sum by (job, model) (increase(demur_webhook_attempts_total{result="failed"}[10m]))
              > sum by (job, model) (increase(demur_webhook_attempts_total{result="delivered"}[10m]))
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A webhook of {{ $labels.model }} is not taking its events; {{ $value }} are waiting"
          runbook: docs/how-to/runbook.md#demurwebhooksfailing
      - alert: DemurWebhookDisabled
        expr: max by (job, model) (demur_webhooks_disabled) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A webhook of {{ $labels.model }} answered 410, and gets nothing until it is resumed"
          runbook: docs/how-to/runbook.md#demurwebhookdisabled
