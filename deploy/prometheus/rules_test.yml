# promtool test rules rules_test.yml
rule_files: [rules.yml]

tests:
  - name: a restart is quiet, and an outage is not
    interval: 1m
    input_series:
      - series: up{job="tapshift"}
        values: 1 0 0 1 0x10
    alert_rule_test:
      - { alertname: TapshiftDown, eval_time: 3m, exp_alerts: [] }
      - alertname: TapshiftDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: tapshift }
            exp_annotations:
              summary: Tapshift cannot be scraped, so disruptions may be going unnoticed.

  - name: a target that has vanished is down
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x10
    alert_rule_test:
      - alertname: TapshiftDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, job: tapshift }
            exp_annotations:
              summary: Tapshift cannot be scraped, so disruptions may be going unnoticed.

  - name: an hourly backup stops, and a service without backups is quiet
    interval: 5m
    input_series:
      - series: tapshift_backup_last_success_timestamp_seconds{instance="a"}
        values: 0x11 3600x40
      - series: tapshift_backup_interval_seconds{instance="a"}
        values: 3600x52
      - series: tapshift_backup_last_success_timestamp_seconds{instance="b"}
        values: 0x52
      - series: tapshift_backup_interval_seconds{instance="b"}
        values: 0x52
    alert_rule_test:
      - { alertname: TapshiftBackupOverdue, eval_time: 2h30m, exp_alerts: [] }
      - alertname: TapshiftBackupOverdue
        eval_time: 3h
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Tapshift's scheduled backup is overdue.

  - name: writes keep failing
    interval: 1m
    input_series:
      - series: tapshift_store_writable
        values: 1 1 0x5
    alert_rule_test:
      - { alertname: TapshiftCannotWrite, eval_time: 1m, exp_alerts: [] }
      - alertname: TapshiftCannotWrite
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Tapshift cannot write to its database, so no taps are being counted.

  - name: there is no room for a second copy
    interval: 1m
    input_series:
      - series: tapshift_store_size_bytes
        values: 3000000000x60
      - series: tapshift_store_free_bytes
        values: 9000000000x20 2147483648x40
    alert_rule_test:
      - { alertname: TapshiftDiskLow, eval_time: 20m, exp_alerts: [] }
      - alertname: TapshiftDiskLow
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Only 2GiB is free on the disk of Tapshift's database.

  - name: only a service that reads Kafka can fall behind
    interval: 1m
    input_series:
      - series: tapshift_kafka_topics{instance="a"}
        values: 1x60
      - series: tapshift_kafka_caught_up_timestamp_seconds{instance="a"}
        values: 0+60x20 1200x40
      - series: tapshift_kafka_topics{instance="b"}
        values: 0x60
      - series: tapshift_kafka_caught_up_timestamp_seconds{instance="b"}
        values: 0x60
    alert_rule_test:
      - { alertname: TapshiftKafkaBehind, eval_time: 30m, exp_alerts: [] }
      - alertname: TapshiftKafkaBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: Tapshift has not caught up with Kafka for ten minutes or more.

  - name: a new gap fires for an hour, and old ones never
    interval: 1m
    input_series:
      - series: tapshift_kafka_gaps_total
        values: 2x10 3x90
    alert_rule_test:
      - { alertname: TapshiftKafkaGap, eval_time: 10m, exp_alerts: [] }
      - alertname: TapshiftKafkaGap
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Kafka no longer held Tapshift's position, so taps may be missing.
      - { alertname: TapshiftKafkaGap, eval_time: 80m, exp_alerts: [] }

  - name: a feed of rejects fires, unlike a file or a stray record at night
    interval: 1m
    input_series:
      - series: tapshift_ingest_records_total{source="http", outcome="counted"}
        values: 0+1000x60
      - series: tapshift_ingest_records_total{source="http", outcome="rejected"}
        values: 0+10x20 200+500x40
      - series: tapshift_ingest_records_total{source="file", outcome="rejected"}
        values: 0+500x60
      - series: tapshift_ingest_records_total{source="kafka:quiet", outcome="rejected"}
        values: 0x25 1x7 2x30
    alert_rule_test:
      - { alertname: TapshiftManyRejects, eval_time: 20m, exp_alerts: [] }
      - alertname: TapshiftManyRejects
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, source: http }
            exp_annotations:
              summary: Tapshift is rejecting over 5% of the records from http.

  - name: one failure is quiet, and a run of them is not
    interval: 1m
    input_series:
      - series: tapshift_job_failures_total{task="forecasts"}
        values: 0x5 1x40 2+1x10
    alert_rule_test:
      - { alertname: TapshiftJobFailing, eval_time: 30m, exp_alerts: [] }
      - alertname: TapshiftJobFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning, task: forecasts }
            exp_annotations:
              summary: Tapshift's forecasts job keeps failing.

  - name: detection gets minutes, and a first forecast gets hours
    interval: 1m
    input_series:
      - series: tapshift_process_start_time_seconds
        values: 0x240
      - series: tapshift_job_last_success_timestamp_seconds{task="detection"}
        values: 0+60x20 1200x30 3120+60x190
      - series: tapshift_job_last_success_timestamp_seconds{task="forecasts"}
        values: 0x240
    alert_rule_test:
      - { alertname: TapshiftJobStalled, eval_time: 25m, exp_alerts: [] }
      - alertname: TapshiftJobStalled
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: critical, task: detection }
            exp_annotations:
              summary: Tapshift's detection job has stopped finishing.
      - { alertname: TapshiftJobStalled, eval_time: 170m, exp_alerts: [] }
      - alertname: TapshiftJobStalled
        eval_time: 200m
        exp_alerts:
          - exp_labels: { severity: critical, task: forecasts }
            exp_annotations:
              summary: Tapshift's forecasts job has stopped finishing.

  - name: a target stays down
    interval: 1m
    input_series:
      - series: tapshift_outbox_oldest_age_seconds{target="webhook"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: TapshiftDeliveryStuck, eval_time: 9m, exp_alerts: [] }
      - alertname: TapshiftDeliveryStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, target: webhook }
            exp_annotations:
              summary: Messages for webhook have waited 15m 0s.

  - name: a dropped message fires, and failed attempts do not
    interval: 1m
    input_series:
      - series: tapshift_deliveries_total{target="slack", outcome="failed"}
        values: 0+1x20
      - series: tapshift_deliveries_total{target="slack", outcome="dropped"}
        values: 0x10 1x10
    alert_rule_test:
      - { alertname: TapshiftMessagesDropped, eval_time: 10m, exp_alerts: [] }
      - alertname: TapshiftMessagesDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, target: slack, outcome: dropped }
            exp_annotations:
              summary: Tapshift gave up on messages for slack.

  - name: the band is too narrow, once there is a score
    interval: 5m
    input_series:
      - series: tapshift_forecast_coverage_ratio{days_ahead="1"}
        values: NaN NaN 0.9x100 0.6x100
    alert_rule_test:
      - { alertname: TapshiftForecastOff, eval_time: 8h, exp_alerts: [] }
      - alertname: TapshiftForecastOff
        eval_time: 15h
        exp_alerts:
          - exp_labels: { severity: warning, days_ahead: "1" }
            exp_annotations:
              summary: The forecast's 90% band holds only 60% of the counts.

  - name: a critical incident fires until it is acknowledged
    interval: 1m
    input_series:
      - series: tapshift_incidents_unacknowledged{kind="drop", severity="critical"}
        values: 1x20 0x20
      - series: tapshift_incidents_unacknowledged{kind="drop", severity="minor"}
        values: 3x40
    alert_rule_test:
      - { alertname: TapshiftCriticalIncidentUnattended, eval_time: 10m, exp_alerts: [] }
      - alertname: TapshiftCriticalIncidentUnattended
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Nobody has acknowledged a critical incident on the network for 15 minutes.
      - { alertname: TapshiftCriticalIncidentUnattended, eval_time: 30m, exp_alerts: [] }
