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
            exp_annotations: {summary: The worker a is unreachable or fails its health check.}
          - exp_labels: {severity: critical, job: loadkin, instance: c}
            exp_annotations: {summary: The worker c is unreachable or fails its health check.}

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

  - name: a topic is reset while running, or before the first scrape
    interval: 5m
    input_series:
      - {series: 'loadkin_topic_resets_total{instance="running"}', values: "0x23 1"}
      - {series: 'loadkin_topic_resets_total{instance="started"}', values: "_x23 1 1"}
      - {series: 'process_start_time_seconds{instance="started"}', values: "_x23 6900 6900"}
      - {series: 'loadkin_topic_resets_total{instance="long ago"}', values: "1x24"}
      - {series: 'process_start_time_seconds{instance="long ago"}', values: "0x24"}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadkinTopicReset
        exp_alerts:
          - exp_labels: {severity: critical, instance: running}
            exp_annotations: {summary: running found a Kafka topic recreated or cut short. Readings may be lost.}
          - exp_labels: {severity: critical, instance: started}
            exp_annotations: {summary: started found a Kafka topic recreated or cut short. Readings may be lost.}

  - name: the store is damaged, the forecast is unsound, or few meters reported
    interval: 5m
    input_series:
      - {series: 'loadkin_damaged_files{job="bad"}', values: "1x24"}
      - {series: 'loadkin_damaged_files{job="good"}', values: "0x24"}
      - {series: 'loadkin_forecast_sound{job="bad"}', values: "0x24"}
      - {series: 'loadkin_forecast_sound{job="good"}', values: "1x24"}
      - {series: 'loadkin_forecast_reported_ratio{job="bad"}', values: "0.45x24"}
      - {series: 'loadkin_forecast_reported_ratio{job="good"}', values: "0.45x5 0.98x18"}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadkinStoreDamaged
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations: {summary: The store has damaged files. Run loadkin verify.}
      - eval_time: 2h
        alertname: LoadkinForecastUnsound
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations: {summary: The newest forecast is not sound. Its notes say why.}
      - eval_time: 2h
        alertname: LoadkinFewMetersReported
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: Only 45% of the meters had reported for the newest forecast.}

  - name: many messages of one kind are rejected
    interval: 5m
    input_series:
      - {series: 'loadkin_messages_total{job="bad", kind="readings", outcome="accepted"}', values: "0+70x24"}
      - {series: 'loadkin_messages_total{job="bad", kind="readings", outcome="rejected"}', values: "0+30x24"}
      - {series: 'loadkin_messages_total{job="bad", kind="weather", outcome="accepted"}', values: "0+9999x24"}
      - {series: 'loadkin_messages_total{job="bad", kind="weather", outcome="rejected"}', values: "0+1x24"}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadkinManyRejectedMessages
        exp_alerts:
          - exp_labels: {severity: warning, job: bad, kind: readings}
            exp_annotations: {summary: 30% of the messages of readings were rejected in the last hour.}

  - name: screening sets readings aside, and the alert clears a day later
    interval: 5m
    input_series:
      - {series: 'loadkin_set_aside_ratio{job="bad", reason="zeros"}', values: "0x300 0.01x600"}
      - {series: 'loadkin_set_aside_ratio{job="bad", reason="excluded"}', values: "0x300 0.2x600"}
      - {series: 'loadkin_set_aside_ratio{job="new", reason="scale"}', values: "_x300 0.02x600"}
      - {series: 'loadkin_set_aside_ratio{job="good", reason="spike"}', values: "0x300 0.0002x600"}
    alert_rule_test:
      - eval_time: 26h
        alertname: LoadkinReadingsSetAside
        exp_alerts:
          - exp_labels: {severity: warning, job: bad, reason: zeros}
            exp_annotations: {summary: "Screening newly set aside 1% of two weeks' energy, as zeros."}
          - exp_labels: {severity: warning, job: new, reason: scale}
            exp_annotations: {summary: "Screening newly set aside 2% of two weeks' energy, as scale."}
      - {eval_time: 51h, alertname: LoadkinReadingsSetAside}

  - name: jobs keep failing, but one failure is no alarm
    interval: 5m
    input_series:
      - {series: 'loadkin_job_failures_total{job="bad", step="forecast"}', values: "0+2x12"}
      - {series: 'loadkin_job_failures_total{job="bad", step="publish"}', values: "0+2x12"}
      - {series: 'loadkin_job_failures_total{job="bad", step="compact"}', values: "0+2x12"}
      - {series: 'loadkin_job_failures_total{job="good", step="forecast"}', values: "0x9 1x2"}
      - {series: 'loadkin_job_failures_total{job="good", step="publish"}', values: "0x9 1x2"}
      - {series: 'loadkin_job_failures_total{job="good", step="expire"}', values: "0x9 1x2"}
    alert_rule_test:
      - eval_time: 55m
        alertname: LoadkinForecastFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations: {summary: The forecast job keeps failing.}
      - eval_time: 55m
        alertname: LoadkinPublishingFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations: {summary: "Forecasts or clusters are stored, but cannot be published to Kafka."}
      - eval_time: 55m
        alertname: LoadkinUpkeepFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: bad, step: compact}
            exp_annotations: {summary: The chore compact keeps failing.}
