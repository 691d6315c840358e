# promtool test rules clearcast.rules.test.yml
# Each case has series that must fire and series that must not; ALERTS has to hold just the first.
rule_files: [clearcast.rules.yml]
evaluation_interval: 5m

tests:
  - name: ClearcastDown, but not for a restart or another job
    interval: 5m
    input_series:
      - { series: 'up{job="clearcast", instance="dead"}', values: 1 0 0 }
      - { series: 'up{job="clearcast", instance="restarting"}', values: 1 1 0 }
      - { series: 'up{job="node", instance="other"}', values: 0 0 0 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="ClearcastDown", instance="dead"}', value: 1 }]

  - name: ClearcastDown when nothing scrapes it
    alert_rule_test:
      - { alertname: ClearcastDown, eval_time: 0m, exp_alerts: [] }
      - alertname: ClearcastDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: clearcast, severity: critical }
            exp_annotations:
              summary: Clearcast does not answer, or cannot read its database
              runbook: docs/runbook.md#clearcastdown

  - name: ClearcastUnhealthy, but not for a moment's fault
    interval: 5m
    input_series:
      - { series: 'clearcast_healthy{instance="stalled"}', values: "0 0 0" }
      - { series: 'clearcast_healthy{instance="recovered"}', values: "0 1 0" }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="ClearcastUnhealthy", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{instance="stalled"}', value: 1 }]

  - name: ClearcastJobFailing, but not for one failure or a feed's
    interval: 5m
    input_series:
      - { series: 'clearcast_job_failures_total{name="retrain"}', values: "0+1x48" }
      - { series: 'clearcast_job_failures_total{name="verify"}', values: "0x6 1x41" }
      - { series: 'clearcast_job_failures_total{name="ingest"}', values: "0+1x48" }
      - { series: 'clearcast_job_failures_total{name="collect"}', values: "0+1x48" }
    promql_expr_test:
      - expr: count by (name) (ALERTS{alertname="ClearcastJobFailing", alertstate="firing"})
        eval_time: 2h
        exp_samples: []
      - expr: count by (name) (ALERTS{alertname="ClearcastJobFailing", alertstate="firing"})
        eval_time: 4h
        exp_samples: [{ labels: '{name="retrain"}', value: 1 }]

  - name: ClearcastForecastOverdue, but not while a slot is at work
    interval: 5m
    input_series:
      - { series: 'clearcast_forecast_overdue_seconds{station="stuck"}', values: "0+300x4" }
      - { series: 'clearcast_forecast_overdue_seconds{station="slow"}', values: "0 300 600 900 0" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastForecastOverdue", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{station="stuck"}', value: 1 }]

  - name: ClearcastSlotMissed, for a day
    interval: 5m
    input_series:
      - { series: 'clearcast_miss_age_seconds{station="today"}', values: "60" }
      - { series: 'clearcast_miss_age_seconds{station="last-week"}', values: "604800" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastSlotMissed", alertstate="firing"})
        eval_time: 0m
        exp_samples: [{ labels: '{station="today"}', value: 1 }]

  - name: ClearcastDeliveryFailing, but not for a retry that works
    interval: 5m
    input_series:
      - { series: 'clearcast_pending_delivery_age_seconds{webhook="refusing"}', values: "0+300x5" }
      - { series: 'clearcast_pending_delivery_age_seconds{webhook="retried"}', values: "0 300 600 900 0 0" }
      - { series: 'clearcast_webhook_gone{webhook="retried"}', values: "0x5" }
      - { series: 'clearcast_webhook_gone{webhook="gone"}', values: "1x5" }
    promql_expr_test:
      - expr: count by (webhook) (ALERTS{alertname="ClearcastDeliveryFailing", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{webhook="gone"}', value: 1 }
          - { labels: '{webhook="refusing"}', value: 1 }

  - name: ClearcastBackupOld, but not before the first backup
    interval: 5m
    input_series:
      - { series: 'clearcast_backup_age_seconds{instance="old"}', values: "180000x12" }
      - { series: 'clearcast_backup_age_seconds{instance="daily"}', values: "86000x12" }
      - { series: 'clearcast_backup_age_seconds{instance="new"}', values: "Inf 0+300x11" }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="ClearcastBackupOld", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{instance="old"}', value: 1 }]

  - name: ClearcastFeedFailing, but not for a short outage or in polar night
    interval: 5m
    input_series:
      - { series: 'clearcast_feed_consecutive_failures{station="broken", feed="source"}', values: "1+1x12" }
      - { series: 'clearcast_feed_consecutive_failures{station="mended", feed="source"}', values: "1+1x5 0x5 1" }
      - { series: 'clearcast_feed_consecutive_failures{station="polar", feed="source"}', values: "1+1x12" }
      - { series: 'clearcast_polar_night{station="polar"}', values: "1x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastFeedFailing", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{station="broken"}', value: 1 }]

  - name: ClearcastDataStale when a feed stops for three days, until it is back
    interval: 5m
    input_series:
      - { series: 'clearcast_data_age_seconds{station="stopped", feed="source"}', values: "0+300x864 0" }
      - { series: 'clearcast_data_age_seconds{station="daily", feed="source"}', values: "14400+300x287 14400+300x287 14400+300x290" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastDataStale", alertstate="firing"})
        eval_time: 36h
        exp_samples: []
      - expr: count by (station) (ALERTS{alertname="ClearcastDataStale", alertstate="firing"})
        eval_time: 37h
        exp_samples: [{ labels: '{station="stopped"}', value: 1 }]
      - expr: count by (station) (ALERTS{alertname="ClearcastDataStale", alertstate="firing"})
        eval_time: 72h
        exp_samples: [{ labels: '{station="stopped"}', value: 1 }]
      - expr: count by (station) (ALERTS{alertname="ClearcastDataStale", alertstate="firing"})
        eval_time: 72h5m
        exp_samples: []

  - name: ClearcastDaysFlagged, unless no readings come at all
    interval: 5m
    input_series:
      - { series: 'clearcast_unclassified_seconds{station="snowed-in"}', values: "259200x6" }
      - { series: 'clearcast_unclassified_seconds{station="short-gap"}', values: "172800x6" }
      - { series: 'clearcast_unclassified_seconds{station="silent"}', values: "259200x6" }
      - { series: 'clearcast_data_age_seconds{station="silent", feed="source"}', values: "259200x6" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastDaysFlagged", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{station="snowed-in"}', value: 1 }]

  - name: ClearcastGuidanceMissing, once for a station, and not in polar night
    interval: 5m
    input_series:
      - { series: 'clearcast_data_age_seconds{station="old", feed="guidance"}', values: "140000x6" }
      - { series: 'clearcast_data_age_seconds{station="both", feed="guidance"}', values: "140000x6" }
      - { series: 'clearcast_data_age_seconds{station="guided", feed="guidance"}', values: "20000x6" }
      - { series: 'clearcast_forecast_unguided{station="both"}', values: "1x6" }
      - { series: 'clearcast_forecast_unguided{station="unguided"}', values: "1x6" }
      - { series: 'clearcast_forecast_unguided{station="guided"}', values: "0x6" }
      - { series: 'clearcast_forecast_unguided{station="polar"}', values: "1x6" }
      - { series: 'clearcast_polar_night{station="polar"}', values: "1x6" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastGuidanceMissing", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{station="both"}', value: 1 }
          - { labels: '{station="old"}', value: 1 }
          - { labels: '{station="unguided"}', value: 1 }

  - name: ClearcastClockError, but not for a roof that faces west or in polar night
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="late", reason="check_stamp_timezone", degrades="true"}', values: "1x12" }
      - { series: 'clearcast_clock_error_seconds{station="facing-west"}', values: "3600x12" }
      - { series: 'clearcast_finding{station="polar", reason="check_stamp_timezone", degrades="true"}', values: "1x12" }
      - { series: 'clearcast_polar_night{station="polar"}', values: "1x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastClockError", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{station="late"}', value: 1 }]

  - name: ClearcastDataStale by each logger's own interval, but not for guidance or a benchmark
    interval: 5m
    input_series:
      - { series: 'clearcast_data_age_seconds{station="minutes", feed="meter"}', values: "10800+300x6" }
      - { series: 'clearcast_data_age_limit_seconds{station="minutes", feed="meter"}', values: "7650x6" }
      - { series: 'clearcast_data_age_seconds{station="sleeps-at-night", feed="meter"}', values: "46800+300x6" }
      - { series: 'clearcast_data_age_limit_seconds{station="sleeps-at-night", feed="meter"}', values: "82800x6" }
      - { series: 'clearcast_data_age_seconds{station="bought", feed="benchmarks.vendor"}', values: "200000x6" }
      - { series: 'clearcast_data_age_seconds{station="bought", feed="guidance"}', values: "200000x6" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastDataStale", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{station="minutes"}', value: 1 }

  - name: ClearcastFilesUnwritable, but not for a write that is made up at once
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="locked", reason="unwritable_files", degrades="false"}', values: "1x2" }
      - { series: 'clearcast_finding{station="mended", reason="unwritable_files", degrades="false"}', values: "1 stale" }
      - { series: 'clearcast_finding{station="drifting", reason="sensor_drift", degrades="false"}', values: "1x2" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastFilesUnwritable", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{station="locked"}', value: 1 }

  - name: ClearcastPortfolioIncomplete while a plant is missing from the latest forecast
    interval: 5m
    input_series:
      - { series: 'clearcast_portfolio_missing_members{station="lacking"}', values: "2" }
      - { series: 'clearcast_portfolio_missing_members{station="whole"}', values: "0" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastPortfolioIncomplete", alertstate="firing"})
        eval_time: 0m
        exp_samples:
          - { labels: '{station="lacking"}', value: 1 }

  - name: ClearcastSettingsContradicted, also in polar night, but not for a clock or a mere trouble
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="mirrored", reason="check_latitude", degrades="true"}', values: "1x2" }
      - { series: 'clearcast_polar_night{station="mirrored"}', values: "1x2" }
      - { series: 'clearcast_finding{station="late", reason="check_stamp_timezone", degrades="true"}', values: "1x2" }
      - { series: 'clearcast_finding{station="drifting", reason="sensor_drift", degrades="false"}', values: "1x2" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastSettingsContradicted", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{station="mirrored"}', value: 1 }

  - name: ClearcastDataSuspect for findings without an alert of their own
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="ahead", reason="future_stamps", degrades="false"}', values: "1x12" }
      - { series: 'clearcast_finding{station="mirrored", reason="check_latitude", degrades="true"}', values: "1x12" }
      - { series: 'clearcast_finding{station="drifting", reason="sensor_drift", degrades="false"}', values: "1x12" }
      - { series: 'clearcast_finding{station="weak", reason="low_yield", degrades="true"}', values: "1x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastDataSuspect", alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{station="ahead"}', value: 1 }

  - name: ClearcastLowYield, until it recovers, and not in polar night
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="weak", reason="low_yield", degrades="true"}', values: "1x12" }
      - { series: 'clearcast_finding{station="repaired", reason="low_yield", degrades="true"}', values: "1x6 stale" }
      - { series: 'clearcast_finding{station="polar", reason="low_yield", degrades="true"}', values: "1x12" }
      - { series: 'clearcast_polar_night{station="polar"}', values: "1x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastLowYield", alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{station="weak"}', value: 1 }

  - name: ClearcastRetrainingOverdue, but not within the week
    interval: 5m
    input_series:
      - { series: 'clearcast_model_age_seconds{station="overdue"}', values: "780000x12" }
      - { series: 'clearcast_model_age_seconds{station="weekly"}', values: "604800x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastRetrainingOverdue", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{station="overdue"}', value: 1 }]

  - name: ClearcastWorseThanPersistence, but not by bad luck or over 30 days
    interval: 5m
    input_series:
      - { series: 'clearcast_only_published_wrong{station="decayed", window="90d"}', values: "20x12" }
      - { series: 'clearcast_only_persistence_wrong{station="decayed", window="90d"}', values: "6x12" }
      - { series: 'clearcast_only_published_wrong{station="decayed", window="365d"}', values: "60x12" }
      - { series: 'clearcast_only_persistence_wrong{station="decayed", window="365d"}', values: "30x12" }
      - { series: 'clearcast_only_published_wrong{station="unlucky", window="90d"}', values: "19x12" }
      - { series: 'clearcast_only_persistence_wrong{station="unlucky", window="90d"}', values: "7x12" }
      - { series: 'clearcast_only_published_wrong{station="better", window="90d"}', values: "6x12" }
      - { series: 'clearcast_only_persistence_wrong{station="better", window="90d"}', values: "20x12" }
      - { series: 'clearcast_only_published_wrong{station="one-month", window="30d"}', values: "12x12" }
      - { series: 'clearcast_only_persistence_wrong{station="one-month", window="30d"}', values: "0x12" }
      - { series: 'clearcast_only_published_wrong{station="new", window="90d"}', values: "0x12" }
      - { series: 'clearcast_only_persistence_wrong{station="new", window="90d"}', values: "0x12" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastWorseThanPersistence", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{station="decayed"}', value: 1 }]

  - name: ClearcastSensorDrift through gaps in the gain, until it recovers; not in polar night or for a removed station
    interval: 5m
    input_series:
      - { series: 'clearcast_finding{station="drifting", reason="sensor_drift", degrades="false"}', values: "1 stale" }
      - { series: 'clearcast_finding{station="cleaned", reason="sensor_drift", degrades="false"}', values: "1x24 stale" }
      - { series: 'clearcast_finding{station="polar", reason="sensor_drift", degrades="false"}', values: "1" }
      - { series: 'clearcast_finding{station="removed", reason="sensor_drift", degrades="false"}', values: "1" }
      - { series: 'clearcast_sensor_gain_ratio{station="drifting"}', values: "0.91 stale _x600" }
      - { series: 'clearcast_polar_night{station="drifting"}', values: "0x600" }
      - { series: 'clearcast_sensor_gain_ratio{station="cleaned"}', values: "0.85x24 1 stale" }
      - { series: 'clearcast_polar_night{station="cleaned"}', values: "0x600" }
      - { series: 'clearcast_sensor_gain_ratio{station="sound"}', values: "0.9x600" }
      - { series: 'clearcast_polar_night{station="sound"}', values: "0x600" }
      - { series: 'clearcast_sensor_gain_ratio{station="polar"}', values: "0.85" }
      - { series: 'clearcast_polar_night{station="polar"}', values: "1x600" }
      - { series: 'clearcast_sensor_gain_ratio{station="removed"}', values: "0.85" }
      - { series: 'clearcast_polar_night{station="removed"}', values: "0 stale" }
    promql_expr_test:
      - expr: count by (station) (ALERTS{alertname="ClearcastSensorDrift", alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{station="cleaned"}', value: 1 }
          - { labels: '{station="drifting"}', value: 1 }
      - expr: count by (station) (ALERTS{alertname="ClearcastSensorDrift", alertstate="firing"})
        eval_time: 2d
        exp_samples: [{ labels: '{station="drifting"}', value: 1 }]
