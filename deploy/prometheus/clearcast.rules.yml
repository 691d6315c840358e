# The status pages and `clearcast status` use the same limits, and the same findings of the jobs.
groups:
  - name: clearcast-service
    rules:
      - alert: ClearcastDown
        expr: up{job="clearcast"} == 0 or absent(up{job="clearcast"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Clearcast does not answer, or cannot read its database"
          runbook: docs/runbook.md#clearcastdown

      - alert: ClearcastUnhealthy
        expr: clearcast_healthy == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "A job has stalled or fails as a whole, or files cannot be written; /healthz says which"
          runbook: docs/runbook.md#clearcastunhealthy

      # One failure has left the range before `for` is over. Feeds and webhooks have alerts of their own.
      - alert: ClearcastJobFailing
        expr: increase(clearcast_job_failures_total{name!~"ingest|collect|deliver"}[2h]) > 0
        for: 3h
        labels: { severity: warning }
        annotations:
          summary: "The job {{ $labels.name }} keeps failing for some stations"
          runbook: docs/runbook.md#clearcastjobfailing

      - alert: ClearcastForecastOverdue
        expr: clearcast_forecast_overdue_seconds > 600
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.station }}: a slot has passed without its forecast"
          runbook: docs/runbook.md#clearcastforecastoverdue

      - alert: ClearcastSlotMissed
        expr: clearcast_miss_age_seconds < 86400
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: a forecast was missed in the last 24 hours"
          runbook: docs/runbook.md#clearcastslotmissed

      - alert: ClearcastFilesUnwritable
        expr: clearcast_finding{reason="unwritable_files"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.station }}: its forecast files cannot be written"
          runbook: docs/runbook.md#clearcastfilesunwritable

      - alert: ClearcastPortfolioIncomplete
        expr: clearcast_portfolio_missing_members > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the latest forecast had to do without {{ $value }} of its plants' own"
          runbook: docs/runbook.md#clearcastportfolioincomplete

      - alert: ClearcastDeliveryFailing
        expr: clearcast_pending_delivery_age_seconds > 900 or clearcast_webhook_gone == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Webhook {{ $labels.webhook }} does not take its deliveries"
          runbook: docs/runbook.md#clearcastdeliveryfailing

      - alert: ClearcastBackupOld
        expr: clearcast_backup_age_seconds > 2 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "No backup has been made for two days"
          runbook: docs/runbook.md#clearcastbackupold

  - name: clearcast-stations
    rules:
      - alert: ClearcastFeedFailing
        expr: |
          clearcast_feed_consecutive_failures > 0
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the {{ $labels.feed }} cannot be read"
          runbook: docs/runbook.md#clearcastfeedfailing

      # The limit follows the logger's own interval, up to the 36 hours that daily totals get.
      # The age stands still in polar night.
      - alert: ClearcastDataStale
        expr: |
          clearcast_data_age_seconds > clearcast_data_age_limit_seconds
          or clearcast_data_age_seconds{feed=~"source|meter"} > 36 * 3600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the {{ $labels.feed }} has fallen silent"
          runbook: docs/runbook.md#clearcastdatastale

      - alert: ClearcastDaysFlagged
        expr: |
          clearcast_unclassified_seconds >= 3 * 86400
          unless ignoring (feed) (
            clearcast_data_age_seconds > clearcast_data_age_limit_seconds
            or clearcast_data_age_seconds{feed=~"source|meter"} > 36 * 3600
          )
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: readings arrive, but three days in a row have no class"
          runbook: docs/runbook.md#clearcastdaysflagged

      - alert: ClearcastGuidanceMissing
        expr: |
          (
            max without (feed) (clearcast_data_age_seconds{feed="guidance"}) > 36 * 3600
            or clearcast_forecast_unguided == 1
          )
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: forecasts lack their weather guidance"
          runbook: docs/runbook.md#clearcastguidancemissing

      - alert: ClearcastSettingsContradicted
        expr: clearcast_finding{degrades="true", reason!~"check_stamp_timezone|low_yield"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: its settings contradict its data ({{ $labels.reason }})"
          runbook: docs/runbook.md#clearcastsettingscontradicted

      - alert: ClearcastDataSuspect
        expr: |
          clearcast_finding{degrades="false", reason!~"unwritable_files|check_stamp_timezone|sensor_drift"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: some of its data cannot be right ({{ $labels.reason }})"
          runbook: docs/runbook.md#clearcastdatasuspect

      - alert: ClearcastLowYield
        expr: |
          clearcast_finding{reason="low_yield"} == 1
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the plant yields far less than the weather allowed"
          runbook: docs/runbook.md#clearcastlowyield

      - alert: ClearcastClockError
        expr: |
          clearcast_finding{reason="check_stamp_timezone"} == 1
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the readings' time stamps do not fit the sun"
          runbook: docs/runbook.md#clearcastclockerror

      - alert: ClearcastRetrainingOverdue
        expr: |
          clearcast_model_age_seconds > 9 * 86400
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: the model has not been retrained for nine days"
          runbook: docs/runbook.md#clearcastretrainingoverdue

      # A one-sided sign test at 1%, on the days when just one of the two was wrong.
      - alert: ClearcastWorseThanPersistence
        expr: |
          count without (slot, days_ahead, classes, window) (
            clearcast_only_published_wrong{window!="30d"} - clearcast_only_persistence_wrong - 1
            > 2.33 * sqrt(clearcast_only_published_wrong + clearcast_only_persistence_wrong)
          )
          unless on (job, instance, station) clearcast_polar_night == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: worse than persistence by more than chance"
          runbook: docs/runbook.md#clearcastworsethanpersistence

  - name: clearcast-drift
    interval: 4m # Its range is long. From 5m on, ALERTS would have gaps.
    rules:
      # With too few clear days there is neither a gain nor a finding, so the last known fall counts.
      - alert: ClearcastSensorDrift
        expr: |
          last_over_time(clearcast_finding{reason="sensor_drift"}[14d])
          and on (job, instance, station) (
            clearcast_finding{reason="sensor_drift"}
            or (last_over_time(clearcast_sensor_gain_ratio[14d]) < 0.92 unless clearcast_sensor_gain_ratio)
          )
          and on (job, instance, station) clearcast_polar_night == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }}: clear days no longer read as they used to"
          runbook: docs/runbook.md#clearcastsensordrift
