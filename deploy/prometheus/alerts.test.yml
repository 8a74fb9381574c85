# Each rule is shown firing for the job "bad", and silent for the job "good".
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: a worker is gone or unhealthy, but a restart is no alarm
    interval: 5m
    input_series:
      - {series: 'up{job="loadkin", instance="a"}', values: "1 1 0 0"}
      - {series: 'up{job="loadkin", instance="restarted"}', values: "1 1 1 0"}
      - {series: 'up{job="other", instance="b"}', values: "0 0 0 0"}
      - {series: 'loadkin_healthy{job="loadkin", instance="c"}', values: "1 0 0 0"}
    alert_rule_test:
      - eval_time: 15m
        alertname: LoadkinWorkerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: loadkin, instance: a}
            exp_annotations: {summary: The worker a is not taking readings.}
          - exp_labels: {severity: critical, job: loadkin, instance: c}
            exp_annotations: {summary: The worker c is not taking readings.}

  - name: messages are lost while running, or before the first scrape
    interval: 5m
    input_series:
      - {series: 'loadkin_lost_messages_total{instance="running"}', values: "0x23 7"}
      - {series: 'loadkin_lost_messages_total{instance="started"}', values: "_x23 7 7"}
      - {series: 'process_start_time_seconds{instance="started"}', values: "_x23 6900 6900"}
      - {series: 'loadkin_lost_messages_total{instance="long ago"}', values: "7x24"}
      - {series: 'process_start_time_seconds{instance="long ago"}', values: "0x24"}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadkinMessagesLost
        exp_alerts:
          - exp_labels: {severity: critical, instance: running}
            exp_annotations: {summary: Kafka dropped messages before running read them.}
          - exp_labels: {severity: critical, instance: started}
            exp_annotations: {summary: Kafka dropped messages before started read them.}

  - name: the feed stops, and two workers raise one alert
    interval: 5m
    input_series:
      - {series: 'loadkin_data_age_seconds{job="bad", instance="a"}', values: "0+300x48"}
      - {series: 'loadkin_data_age_seconds{job="bad", instance="b"}', values: "0+300x48"}
      - {series: 'loadkin_data_age_seconds{job="good"}', values: "1800x48"}
    alert_rule_test:
      - {eval_time: 3h, alertname: LoadkinFeedStale}
      - eval_time: 4h
        alertname: LoadkinFeedStale
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: "Most meters' readings end 4h 0m 0s ago."}

  - name: a forecast is missed, or there never was one
    interval: 5m
    input_series:
      - {series: 'loadkin_forecast_age_seconds{job="bad"}', values: "0+300x600"}
      - {series: 'loadkin_forecast_age_seconds{job="good"}', values: "0+300x300 0+300x300"}
      - {series: 'loadkin_active_meters{job="good"}', values: "100x600"}
      - {series: 'loadkin_active_meters{job="new"}', values: "100x600"}
    alert_rule_test:
      - {eval_time: 25h, alertname: LoadkinForecastMissed}
      - eval_time: 27h
        alertname: LoadkinForecastMissed
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations: {summary: The newest forecast was made 1d 3h 0m 0s ago.}
      - {eval_time: 47h, alertname: LoadkinNoForecastYet}
      - eval_time: 49h
        alertname: LoadkinNoForecastYet
        exp_alerts:
          - exp_labels: {severity: warning, job: new}
            exp_annotations: {summary: "Meters have reported for two days, and there is still no forecast."}

  - name: lag grows, but a shrinking backlog or a burst each half hour is no alarm
    interval: 5m
    input_series:
      - {series: 'loadkin_consumer_lag_messages{job="bad", partition="0"}', values: "0+5000x12"}
      - {series: 'loadkin_consumer_lag_messages{job="bad", partition="1"}', values: "0+5000x12"}
      - {series: 'loadkin_consumer_lag_messages{job="good"}', values: "900000-50000x12"}
      - {series: 'loadkin_consumer_lag_messages{job="bursts"}', values: "100000 0x4 100000 0x4 100000"}
    alert_rule_test:
      - eval_time: 1h
        alertname: LoadkinLagGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: "120k messages wait in Kafka, and the workers are not catching up."}

  - name: many readings are rejected
    interval: 5m
    input_series:
      - {series: 'loadkin_readings_total{job="bad", outcome="stored"}', values: "0+9500x24"}
      - {series: 'loadkin_readings_total{job="bad", outcome="rejected"}', values: "0+500x24"}
      - {series: 'loadkin_readings_total{job="good", outcome="stored"}', values: "0+9990x24"}
      - {series: 'loadkin_readings_total{job="good", outcome="rejected"}', values: "0+10x24"}
      - {series: 'loadkin_readings_total{job="idle", outcome="rejected"}', values: "0x24"}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadkinManyRejects
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: 5% of readings were rejected in the last hour.}

  - name: forecasts run too low
    interval: 5m
    input_series:
      - {series: 'loadkin_forecast_bias_ratio{job="bad"}', values: "-0.05x84"}
      - {series: 'loadkin_forecast_bias_ratio{job="good"}', values: "0.01x84"}
    alert_rule_test:
      - {eval_time: 5h, alertname: LoadkinForecastBiased}
      - eval_time: 7h
        alertname: LoadkinForecastBiased
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: "The total's forecasts were off by 5% on balance over a week."}

  - name: a reclustering fails, and the alert clears an hour later
    interval: 5m
    input_series:
      - {series: 'loadkin_job_failures_total{job="bad", step="recluster"}', values: "0 0 1x24"}
      - {series: 'loadkin_job_failures_total{job="good", step="recluster"}', values: "0x26"}
      - {series: 'loadkin_job_failures_total{job="good", step="compact"}', values: "0 0 1x24"}
    alert_rule_test:
      - eval_time: 15m
        alertname: LoadkinReclusteringFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: A reclustering failed. The last good clusters stay in use.}
      - {eval_time: 2h, alertname: LoadkinReclusteringFailed}
