# What to do about each alert: docs/operations.md, under its name.
groups:
  - name: tapshift
    rules:
      - alert: TapshiftDown
        expr: up{job="tapshift"} == 0 or absent(up{job="tapshift"})
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Tapshift cannot be scraped, so disruptions may be going unnoticed.

      - alert: TapshiftCannotWrite
        expr: tapshift_store_writable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Tapshift cannot write to its database, so no taps are being counted.

      - alert: TapshiftDiskLow
        # A backup or an upgrade needs room for a second copy of the database.
        expr: tapshift_store_free_bytes < tapshift_store_size_bytes + 2^30
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Only {{ $value | humanize1024 }}B is free on the disk of Tapshift's database.

      - alert: TapshiftBackupOverdue
        expr: time() - tapshift_backup_last_success_timestamp_seconds > (tapshift_backup_interval_seconds > 0) + 900
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Tapshift's scheduled backup is overdue.

      - alert: TapshiftKafkaBehind
        expr: time() - tapshift_kafka_caught_up_timestamp_seconds > 300 and tapshift_kafka_topics > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Tapshift has not caught up with Kafka for ten minutes or more.

      - alert: TapshiftKafkaGap
        expr: increase(tapshift_kafka_gaps_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Kafka no longer held Tapshift's position, so taps may be missing.

      - alert: TapshiftManyRejects
        expr: |
          sum without (outcome) (rate(tapshift_ingest_records_total{source!="file", outcome="rejected"}[10m]))
            > 0.05 * sum without (outcome) (rate(tapshift_ingest_records_total[10m])) + 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Tapshift is rejecting over 5% of the records from {{ $labels.source }}.

      - alert: TapshiftJobFailing
        expr: increase(tapshift_job_failures_total[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: Tapshift's {{ $labels.task }} job keeps failing.

      - alert: TapshiftJobStalled
        # Alerting depends on two of the jobs. The others may take their time over a large network.
        expr: |
          time() - tapshift_job_last_success_timestamp_seconds{task=~"detection|delivery"} > 300
            or (time() - tapshift_job_last_success_timestamp_seconds > 3 * 3600
                and ignoring (task) time() - tapshift_process_start_time_seconds > 3 * 3600)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Tapshift's {{ $labels.task }} job has stopped finishing.

      - alert: TapshiftDeliveryStuck
        expr: tapshift_outbox_oldest_age_seconds > 600
        labels: { severity: critical }
        annotations:
          summary: Messages for {{ $labels.target }} have waited {{ $value | humanizeDuration }}.

      - alert: TapshiftMessagesDropped
        expr: increase(tapshift_deliveries_total{outcome="dropped"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Tapshift gave up on messages for {{ $labels.target }}.

      - alert: TapshiftForecastOff
        expr: tapshift_forecast_coverage_ratio{days_ahead="1"} < 0.7
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: The forecast's 90% band holds only {{ $value | humanizePercentage }} of the counts.

      - alert: TapshiftCriticalIncidentUnattended
        expr: sum without (kind, severity) (tapshift_incidents_unacknowledged{severity="critical"}) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Nobody has acknowledged a critical incident on the network for 15 minutes.
