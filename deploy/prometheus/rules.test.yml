# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m

tests:
  - name: a live promise alerts when it stays blind or stays in debt, and not for a short spell
    interval: 1m
    input_series:
      - { series: 'demur_live_state{job="demur", model="m", state="blind", instance="a"}', values: 1x40 0x400 }
      - { series: 'demur_live_state{job="demur", model="m", state="blind", instance="b"}', values: 1x40 0x400 }
      - { series: 'demur_live_state{job="demur", model="m", state="recovering"}', values: 0x40 1x400 }
      - { series: 'demur_live_state{job="demur", model="brief", state="blind"}', values: 1x20 0x5 1x20 }
      - { series: 'demur_live_state{job="demur", model="fine", state="holding"}', values: 1x440 }
    alert_rule_test:
      - alertname: DemurLiveBlind
        eval_time: 35m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m's live promise gets too few labels, and its allowance is growing"
              runbook: docs/how-to/runbook.md#demurliveblind
      - { alertname: DemurLiveRecovering, eval_time: 6h, exp_alerts: [] }
      - alertname: DemurLiveRecovering
        eval_time: 7h
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m has been above its live bound for hours, and has not made it up"
              runbook: docs/how-to/runbook.md#demurliverecovering

  - name: the error rate alerts on its lower limit, once for all replicas
    interval: 1m
    input_series:
      - { series: 'demur_error_rate{job="demur", model="m", bound="lower", instance="a"}', values: 0.05x30 }
      - { series: 'demur_error_rate{job="demur", model="m", bound="lower", instance="b"}', values: 0.05x30 }
      - { series: 'demur_error_rate_target{job="demur", model="m", instance="a"}', values: 0.02x30 }
      - { series: 'demur_error_rate_target{job="demur", model="m", instance="b"}', values: 0.02x30 }
      - { series: 'demur_error_rate{job="demur", model="quiet", bound="lower"}', values: 0.01x30 }
      - { series: 'demur_error_rate{job="demur", model="quiet", bound="estimate"}', values: 0.2x30 }
      - { series: 'demur_error_rate_target{job="demur", model="quiet"}', values: 0.02x30 }
    alert_rule_test:
      - { alertname: DemurErrorRateAboveTarget, eval_time: 4m, exp_alerts: [] }
      - alertname: DemurErrorRateAboveTarget
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical, model: m }
            exp_annotations:
              summary: "Audits show that at least 5% of m's accepted labels are wrong"
              runbook: docs/how-to/runbook.md#demurerrorrateabovetarget

  - name: each class's error rate is held against its own target
    interval: 1m
    input_series:
      - { series: 'demur_class_error_rate_lower{job="demur", model="m", class="bad"}', values: 0.2x30 }
      - { series: 'demur_class_error_rate_target{job="demur", model="m", class="bad"}', values: 0.1x30 }
      - { series: 'demur_class_error_rate_lower{job="demur", model="m", class="good"}', values: 0.2x30 }
      - { series: 'demur_class_error_rate_target{job="demur", model="m", class="good"}', values: 0.3x30 }
    alert_rule_test:
      - { alertname: DemurClassErrorRateAboveTarget, eval_time: 4m, exp_alerts: [] }
      - alertname: DemurClassErrorRateAboveTarget
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical, model: m, class: bad }
            exp_annotations:
              summary: "m wrongly accepts at least 20% of the class bad"
              runbook: docs/how-to/runbook.md#demurclasserrorrateabovetarget

  - name: each class's reject rate is held against its own target
    interval: 1m
    input_series:
      - { series: 'demur_class_reject_rate_lower{job="demur", model="m", class="bad"}', values: 0.2x30 }
      - { series: 'demur_class_reject_rate_target{job="demur", model="m", class="bad"}', values: 0.1x30 }
      - { series: 'demur_class_reject_rate_lower{job="demur", model="m", class="good"}', values: 0.2x30 }
      - { series: 'demur_class_reject_rate_target{job="demur", model="m", class="good"}', values: 0.3x30 }
    alert_rule_test:
      - { alertname: DemurClassRejectRateAboveTarget, eval_time: 14m, exp_alerts: [] }
      - alertname: DemurClassRejectRateAboveTarget
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m, class: bad }
            exp_annotations:
              summary: "m rejects at least 20% of the class bad"
              runbook: docs/how-to/runbook.md#demurclassrejectrateabovetarget

  - name: an interval above its target is quiet until the sequential test agrees
    interval: 1m
    input_series:
      - { series: 'demur_error_rate{job="demur", model="m", bound="lower"}', values: 0.2x60 }
      - { series: 'demur_error_rate_target{job="demur", model="m"}', values: 0.1x60 }
      - { series: 'demur_target_exceeded{job="demur", model="m", target="max_error_rate"}', values: 0x30 1x30 }
      - { series: 'demur_reject_rate_lower{job="demur", model="m"}', values: 0.2x60 }
      - { series: 'demur_reject_rate_target{job="demur", model="m"}', values: 0.1x60 }
      - { series: 'demur_target_exceeded{job="demur", model="m", target="max_reject_rate"}', values: 0x30 1x30 }
      - { series: 'demur_class_error_rate_lower{job="demur", model="m", class="bad"}', values: 0.2x60 }
      - { series: 'demur_class_error_rate_target{job="demur", model="m", class="bad"}', values: 0.1x60 }
      - { series: 'demur_target_exceeded{job="demur", model="m", target="max_class_error_rates", class="bad"}', values: 0x30 1x30 }
      - { series: 'demur_class_reject_rate_lower{job="demur", model="m", class="bad"}', values: 0.2x60 }
      - { series: 'demur_class_reject_rate_target{job="demur", model="m", class="bad"}', values: 0.1x60 }
      - { series: 'demur_target_exceeded{job="demur", model="m", target="max_class_reject_rates", class="bad"}', values: 0x30 1x30 }
    alert_rule_test:
      - { alertname: DemurErrorRateAboveTarget, eval_time: 30m, exp_alerts: [] }
      - alertname: DemurErrorRateAboveTarget
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical, model: m }
            exp_annotations:
              summary: "Audits show that at least 20% of m's accepted labels are wrong"
              runbook: docs/how-to/runbook.md#demurerrorrateabovetarget
      - { alertname: DemurRejectRateAboveTarget, eval_time: 30m, exp_alerts: [] }
      - alertname: DemurRejectRateAboveTarget
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m rejects at least 20% of its traffic"
              runbook: docs/how-to/runbook.md#demurrejectrateabovetarget
      - { alertname: DemurClassErrorRateAboveTarget, eval_time: 30m, exp_alerts: [] }
      - alertname: DemurClassErrorRateAboveTarget
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical, model: m, class: bad }
            exp_annotations:
              summary: "m wrongly accepts at least 20% of the class bad"
              runbook: docs/how-to/runbook.md#demurclasserrorrateabovetarget
      - { alertname: DemurClassRejectRateAboveTarget, eval_time: 30m, exp_alerts: [] }
      - alertname: DemurClassRejectRateAboveTarget
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m, class: bad }
            exp_annotations:
              summary: "m rejects at least 20% of the class bad"
              runbook: docs/how-to/runbook.md#demurclassrejectrateabovetarget

  - name: a model without a target for its reject rate is quiet
    interval: 1m
    input_series:
      - { series: 'demur_reject_rate_lower{job="demur", model="m"}', values: 0.3x30 }
      - { series: 'demur_reject_rate_target{job="demur", model="m"}', values: 0.1x30 }
      - { series: 'demur_reject_rate_lower{job="demur", model="quiet"}', values: 0.9x30 }
    alert_rule_test:
      - { alertname: DemurRejectRateAboveTarget, eval_time: 14m, exp_alerts: [] }
      - alertname: DemurRejectRateAboveTarget
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m rejects at least 30% of its traffic"
              runbook: docs/how-to/runbook.md#demurrejectrateabovetarget

  - name: drift names its signal
    interval: 1m
    input_series:
      - { series: 'demur_drift{job="demur", model="m", signal="features"}', values: 0x4 1x30 }
      - { series: 'demur_drift{job="demur", model="m", signal="classes"}', values: 0x30 }
    alert_rule_test:
      - { alertname: DemurDrift, eval_time: 14m, exp_alerts: [] }
      - alertname: DemurDrift
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m, signal: features }
            exp_annotations:
              summary: "m's traffic differs from its data in: features"
              runbook: docs/how-to/runbook.md#demurdrift

  - name: the oldest review passes its target
    interval: 1m
    input_series:
      - { series: 'demur_review_oldest_seconds{job="demur", model="m"}', values: 0+60x30 }
      - { series: 'demur_review_wait_target_seconds{job="demur", model="m"}', values: 600x30 }
    alert_rule_test:
      - { alertname: DemurQueueOld, eval_time: 15m, exp_alerts: [] }
      - alertname: DemurQueueOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "A review of m has waited for 20m 0s"
              runbook: docs/how-to/runbook.md#demurqueueold

  - name: overdue reviews alert once for each queue that has some, or else for the model
    interval: 1m
    input_series:
      - { series: 'demur_reviews_overdue{job="demur", model="m"}', values: 3x10 }
      - { series: 'demur_queue_overdue{job="demur", model="m", queue="de"}', values: 3x10 }
      - { series: 'demur_queue_overdue{job="demur", model="m", queue="fr"}', values: 0x10 }
      - { series: 'demur_reviews_overdue{job="demur", model="plain"}', values: 2x10 }
      - { series: 'demur_reviews_overdue{job="demur", model="brief"}', values: 1x2 0x8 }
    alert_rule_test:
      - { alertname: DemurReviewsOverdue, eval_time: 4m, exp_alerts: [] }
      - alertname: DemurReviewsOverdue
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m, queue: de }
            exp_annotations:
              summary: m has 3 overdue in the queue de
              runbook: docs/how-to/runbook.md#demurreviewsoverdue
          - exp_labels: { job: demur, severity: warning, model: plain }
            exp_annotations:
              summary: plain has 2 overdue
              runbook: docs/how-to/runbook.md#demurreviewsoverdue

  - name: each machine reviewer alerts on the lower limit of its own error rate
    interval: 1m
    input_series:
      - { series: 'demur_machine_error_rate{job="demur", model="m", reviewer="bad", bound="lower"}', values: 0.2x10 }
      - { series: 'demur_machine_error_rate{job="demur", model="m", reviewer="new", bound="lower"}', values: 0.01x10 }
      - { series: 'demur_machine_error_rate{job="demur", model="m", reviewer="new", bound="estimate"}', values: 0.5x10 }
      - { series: 'demur_machine_error_rate_target{job="demur", model="m"}', values: 0.1x10 }
    alert_rule_test:
      - { alertname: DemurMachineErrorRateAboveTarget, eval_time: 4m, exp_alerts: [] }
      - alertname: DemurMachineErrorRateAboveTarget
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical, model: m, reviewer: bad }
            exp_annotations:
              summary: At least 20% of the labels that bad gives for m are wrong
              runbook: docs/how-to/runbook.md#demurmachineerrorrateabovetarget

  - name: a growing queue alerts once it is too long for the reviewers' pace
    interval: 1m
    input_series:
      - { series: 'demur_reviews_last_hour{job="demur", model="m", event="arrived"}', values: 100x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="m", event="resolved"}', values: 0x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="m", event="withdrawn"}', values: 5x70 }
      - { series: 'demur_reviews_pending{job="demur", model="m"}', values: 500x70 }
      - { series: 'demur_review_wait_target_seconds{job="demur", model="m"}', values: 3600x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="quiet", event="arrived"}', values: 100x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="quiet", event="resolved"}', values: 60x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="quiet", event="withdrawn"}', values: 5x70 }
      - { series: 'demur_reviews_pending{job="demur", model="quiet"}', values: 35x70 }
      - { series: 'demur_review_wait_target_seconds{job="demur", model="quiet"}', values: 3600x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="shrinking", event="arrived"}', values: 10x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="shrinking", event="resolved"}', values: 60x70 }
      - { series: 'demur_reviews_last_hour{job="demur", model="shrinking", event="withdrawn"}', values: 5x70 }
      - { series: 'demur_reviews_pending{job="demur", model="shrinking"}', values: 500x70 }
      - { series: 'demur_review_wait_target_seconds{job="demur", model="shrinking"}', values: 3600x70 }
    alert_rule_test:
      - { alertname: DemurQueueGrowing, eval_time: 59m, exp_alerts: [] }
      - alertname: DemurQueueGrowing
        eval_time: 61m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m's queue grew by 95 in the last hour"
              runbook: docs/how-to/runbook.md#demurqueuegrowing

  - name: audits stall by waiting
    interval: 1m
    input_series:
      - { series: 'demur_audit_oldest_seconds{job="demur", model="m"}', values: 0+60x40 }
      - { series: 'demur_review_wait_target_seconds{job="demur", model="m"}', values: 600x40 }
    alert_rule_test:
      - { alertname: DemurAuditsStalled, eval_time: 25m, exp_alerts: [] }
      - alertname: DemurAuditsStalled
        eval_time: 27m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m's audits are not being answered, so its error rate is going unmeasured"
              runbook: docs/how-to/runbook.md#demurauditsstalled

  - name: audits stall by expiring
    interval: 1m
    input_series:
      - { series: 'demur_window_audits{job="demur", model="m", state="answered"}', values: 2x30 }
      - { series: 'demur_window_audits{job="demur", model="m", state="unanswered"}', values: 20x30 }
      - { series: 'demur_window_audits{job="demur", model="quiet", state="answered"}', values: 90x30 }
      - { series: 'demur_window_audits{job="demur", model="quiet", state="unanswered"}', values: 20x30 }
    alert_rule_test:
      - alertname: DemurAuditsStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "m's audits are not being answered, so its error rate is going unmeasured"
              runbook: docs/how-to/runbook.md#demurauditsstalled

  - name: one replica goes down, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="demur", instance="a"}', values: 0x30 }
      - { series: 'up{job="demur", instance="b"}', values: 1x9 0x20 }
    alert_rule_test:
      - { alertname: DemurDown, eval_time: 9m, exp_alerts: [] }
      - alertname: DemurReplicaDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, instance: a }
            exp_annotations:
              summary: "The replica a cannot be scraped"
              runbook: docs/how-to/runbook.md#demurreplicadown
      - { alertname: DemurReplicaDown, eval_time: 13m, exp_alerts: [] }
      - alertname: DemurDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical }
            exp_annotations:
              summary: "No replica of Demur can be scraped"
              runbook: docs/how-to/runbook.md#demurdown

  - name: no replica is left to scrape
    interval: 1m
    input_series:
      - { series: 'up{job="demur", instance="a"}', values: 1 1 stale }
    alert_rule_test:
      - { alertname: DemurDown, eval_time: 1m, exp_alerts: [] }
      - alertname: DemurDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical }
            exp_annotations:
              summary: "No replica of Demur can be scraped"
              runbook: docs/how-to/runbook.md#demurdown

  - name: one replica loses the database
    interval: 1m
    input_series:
      - { series: 'demur_database_up{job="demur", instance="a"}', values: 1x4 0x9 }
      - { series: 'demur_database_up{job="demur", instance="b"}', values: 1x14 }
    alert_rule_test:
      - { alertname: DemurDatabaseDown, eval_time: 6m, exp_alerts: [] }
      - alertname: DemurDatabaseDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical }
            exp_annotations:
              summary: "Demur cannot read its database"
              runbook: docs/how-to/runbook.md#demurdatabasedown

  - name: failed requests are counted among those to the API
    interval: 1m
    input_series:
      - { series: 'demur_request_duration_seconds_count{job="demur", route="/v1/models/{name}/predict", status="200"}', values: 0+80x30 }
      - { series: 'demur_request_duration_seconds_count{job="demur", route="/v1/models/{name}/predict", status="503"}', values: 0x9 20+20x20 }
      - { series: 'demur_request_duration_seconds_count{job="demur", route="/readyz", status="503"}', values: 0+900x30 }
    alert_rule_test:
      - { alertname: DemurRequestsFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: DemurRequestsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { job: demur, severity: critical }
            exp_annotations:
              summary: "20% of requests fail"
              runbook: docs/how-to/runbook.md#demurrequestsfailing

  - name: a model fails to load on one replica
    interval: 1m
    input_series:
      - { series: 'demur_model_load_failed{job="demur", model="m", instance="a"}', values: 0x4 1x9 }
      - { series: 'demur_model_load_failed{job="demur", model="m", instance="b"}', values: 0x14 }
    alert_rule_test:
      - { alertname: DemurReloadFailed, eval_time: 6m, exp_alerts: [] }
      - alertname: DemurReloadFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "What is in the folder of m cannot be served"
              runbook: docs/how-to/runbook.md#demurreloadfailed

  - name: most attempts of a webhook fail
    interval: 1m
    input_series:
      - { series: 'demur_webhook_deliveries_pending{job="demur", model="m"}', values: 3x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="m", result="failed"}', values: 0+2x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="m", result="delivered"}', values: 0x30 }
      - { series: 'demur_webhook_deliveries_pending{job="demur", model="quiet"}', values: 3x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="quiet", result="failed"}', values: 0+2x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="quiet", result="delivered"}', values: 0+50x30 }
    alert_rule_test:
      - { alertname: DemurWebhooksFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: DemurWebhooksFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "A webhook of m is not taking its events; 3 are waiting"
              runbook: docs/how-to/runbook.md#demurwebhooksfailing

  - name: a webhook is disabled, and then resumed
    interval: 1m
    input_series:
      - { series: 'demur_webhooks_disabled{job="demur", model="m"}', values: 0 0 1 1 1 0 }
      - { series: 'demur_webhooks_disabled{job="demur", model="quiet"}', values: 0x5 }
    alert_rule_test:
      - { alertname: DemurWebhookDisabled, eval_time: 1m, exp_alerts: [] }
      - alertname: DemurWebhookDisabled
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, job: demur, model: m }
            exp_annotations:
              summary: "A webhook of m answered 410, and gets nothing until it is resumed"
              runbook: docs/how-to/runbook.md#demurwebhookdisabled
      - { alertname: DemurWebhookDisabled, eval_time: 5m, exp_alerts: [] }

  - name: a webhook's retries have backed off
    interval: 1m
    input_series:
      - { series: 'demur_webhook_deliveries_pending{job="demur", model="m"}', values: 3x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="m", result="failed"}', values: 9x30 }
      - { series: 'demur_webhook_attempts_total{job="demur", model="m", result="delivered"}', values: 0x30 }
      - { series: 'demur_webhook_oldest_seconds{job="demur", model="m"}', values: 7200+60x30 }
    alert_rule_test:
      - alertname: DemurWebhooksFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "A webhook of m is not taking its events; 3 are waiting"
              runbook: docs/how-to/runbook.md#demurwebhooksfailing

  - name: a failed training and a missing learner, but no training that succeeds when it is tried again
    interval: 1m
    input_series:
      - { series: 'demur_learning_failed{job="demur", model="m", instance="a"}', values: 1x30 }
      - { series: 'demur_learning_failed{job="demur", model="m", instance="b"}', values: 1x30 }
      - { series: 'demur_learning_failed{job="demur", model="restarted", instance="a"}', values: 1x8 0x21 }
      - { series: 'demur_learning_unattended{job="demur", model="m", instance="a"}', values: 1x30 }
      - { series: 'demur_learning_unattended{job="demur", model="restarted", instance="a"}', values: 1x8 0x21 }
    alert_rule_test:
      - { alertname: DemurTrainingFailed, eval_time: 14m, exp_alerts: [] }
      - alertname: DemurTrainingFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "The last training of m failed"
              runbook: docs/how-to/runbook.md#demurtrainingfailed
      - { alertname: DemurLearnerMissing, eval_time: 14m, exp_alerts: [] }
      - alertname: DemurLearnerMissing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "A training of m is due, and no learner is running"
              runbook: docs/how-to/runbook.md#demurlearnermissing

  - name: a version waits for its owner
    interval: 5m
    input_series:
      - { series: 'demur_learning_ready{job="demur", model="m", instance="a"}', values: 1x300 }
      - { series: 'demur_learning_ready{job="demur", model="promoted", instance="a"}', values: 1x280 0x19 }
    alert_rule_test:
      - { alertname: DemurVersionWaiting, eval_time: 23h, exp_alerts: [] }
      - alertname: DemurVersionWaiting
        eval_time: 24h5m
        exp_alerts:
          - exp_labels: { job: demur, severity: warning, model: m }
            exp_annotations:
              summary: "A better version of m has waited a day for an owner"
              runbook: docs/how-to/runbook.md#demurversionwaiting

  - name: counters are summed over replicas
    interval: 1m
    input_series:
      - { series: 'demur_decisions_total{job="demur", model="m", outcome="accepted", reason="none", instance="a"}', values: 0+120x10 }
      - { series: 'demur_decisions_total{job="demur", model="m", outcome="accepted", reason="none", instance="b"}', values: 0+60x10 }
      - { series: 'demur_decisions_total{job="demur", model="m", outcome="rejected", reason="policy", instance="b"}', values: 0+60x10 }
      - { series: 'demur_labels_total{job="demur", model="m", source="audit", instance="a"}', values: 0+30x10 }
      - { series: 'demur_labels_total{job="demur", model="m", source="audit", instance="b"}', values: 0+30x10 }
      - { series: 'demur_request_duration_seconds_count{job="demur", route="/v1/models/{name}/predict", status="200", instance="a"}', values: 0+60x10 }
      - { series: 'demur_request_duration_seconds_count{job="demur", route="/v1/models/{name}/predict", status="200", instance="b"}', values: 0+60x10 }
      - { series: 'demur_request_duration_seconds_bucket{job="demur", route="/v1/models/{name}/predict", status="200", le="0.5"}', values: 0+0x10 }
      - { series: 'demur_request_duration_seconds_bucket{job="demur", route="/v1/models/{name}/predict", status="200", le="1"}', values: 0+6000x10 }
      - { series: 'demur_request_duration_seconds_bucket{job="demur", route="/v1/models/{name}/predict", status="200", le="+Inf"}', values: 0+6000x10 }
    promql_expr_test:
      - expr: demur:decisions:rate5m
        eval_time: 10m
        exp_samples:
          - { labels: 'demur:decisions:rate5m{job="demur", model="m", outcome="accepted", reason="none"}', value: 3 }
          - { labels: 'demur:decisions:rate5m{job="demur", model="m", outcome="rejected", reason="policy"}', value: 1 }
      - expr: demur:reject_rate:ratio5m
        eval_time: 10m
        exp_samples:
          - { labels: 'demur:reject_rate:ratio5m{job="demur", model="m"}', value: 0.25 }
      - expr: demur:labels:rate5m
        eval_time: 10m
        exp_samples:
          - { labels: 'demur:labels:rate5m{job="demur", model="m", source="audit"}', value: 1 }
      - expr: demur:requests:rate5m
        eval_time: 10m
        exp_samples:
          - { labels: 'demur:requests:rate5m{job="demur", status="200"}', value: 2 }
      - expr: demur:predict_seconds:p99_5m
        eval_time: 10m
        exp_samples:
          - { labels: 'demur:predict_seconds:p99_5m{job="demur"}', value: 0.995 }
