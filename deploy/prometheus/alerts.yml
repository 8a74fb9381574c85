# docs/monitoring.md says what to do about each. Test changes with `promtool test rules alerts.test.yml`.
groups:
  - name: loadkin
    rules:
      - alert: LoadkinWorkerDown
        expr: up{job=~"loadkin.*"} == 0 or loadkin_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The worker {{ $labels.instance }} is unreachable or fails its health check."

      - alert: LoadkinMessagesLost
        # Losses are found as a worker starts, so the counter may never have been seen at zero.
        expr: >
          increase(loadkin_lost_messages_total[1h]) > 0
          or (loadkin_lost_messages_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "Kafka dropped messages before {{ $labels.instance }} read them."

      - alert: LoadkinTopicReset
        expr: >
          increase(loadkin_topic_resets_total[1h]) > 0
          or (loadkin_topic_resets_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found a Kafka topic recreated or cut short. Readings may be lost."

      - alert: LoadkinStoreDamaged
        expr: max by (job) (loadkin_damaged_files) > 0
        labels: {severity: critical}
        annotations:
          summary: "The store has damaged files. Run loadkin verify."

      - alert: LoadkinFeedStale
        # For meters that report all day. If they report once a day, use 30 hours.
        expr: max by (job) (loadkin_data_age_seconds) > 3 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most meters' readings end {{ $value | humanizeDuration }} ago."

      - alert: LoadkinForecastMissed
        # A day with a clock change has 25 hours.
        expr: max by (job) (loadkin_forecast_age_seconds) > 26 * 3600
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The newest forecast was made {{ $value | humanizeDuration }} ago."

      - alert: LoadkinNoForecastYet
        expr: max by (job) (loadkin_active_meters) > 0 unless max by (job) (loadkin_forecast_age_seconds)
        for: 48h
        labels: {severity: warning}
        annotations:
          summary: "Meters have reported for two days, and there is still no forecast."

      - alert: LoadkinLagGrowing
        expr: >
          sum by (job) (loadkin_consumer_lag_messages) > 10000
          and sum by (job) (loadkin_consumer_lag_messages) >= sum by (job) (loadkin_consumer_lag_messages offset 30m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} messages wait in Kafka, and the workers are not catching up."

      - alert: LoadkinManyRejects
        expr: >
          sum by (job) (rate(loadkin_readings_total{outcome="rejected"}[1h]))
          / sum by (job) (rate(loadkin_readings_total[1h])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of readings were rejected in the last hour."

      - alert: LoadkinManyRejectedMessages
        # This also covers messages so broken that their readings cannot be counted, and the other kinds.
        expr: >
          sum by (job, kind) (rate(loadkin_messages_total{outcome="rejected"}[1h]))
          / sum by (job, kind) (rate(loadkin_messages_total[1h])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the messages of {{ $labels.kind }} were rejected in the last hour."

      - alert: LoadkinReadingsSetAside
        # The share covers 14 days, so the alert is for its rise within a day. What a user excluded is known.
        expr: >
          max by (job, reason) (loadkin_set_aside_ratio{reason!="excluded"})
          - (
            max by (job, reason) (min_over_time(loadkin_set_aside_ratio[1d]) and loadkin_set_aside_ratio offset 1d)
            or max by (job, reason) (loadkin_set_aside_ratio) * 0
          ) > 0.001
        labels: {severity: warning}
        annotations:
          summary: "Screening newly set aside {{ $value | humanizePercentage }} of two weeks' energy, as {{ $labels.reason }}."

      - alert: LoadkinForecastUnsound
        expr: min by (job) (loadkin_forecast_sound) == 0
        labels: {severity: critical}
        annotations:
          summary: "The newest forecast is not sound. Its notes say why."

      - alert: LoadkinFewMetersReported
        expr: max by (job) (loadkin_forecast_reported_ratio) < 0.8
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the meters had reported for the newest forecast."

      - alert: LoadkinForecastBiased
        expr: abs(max by (job) (loadkin_forecast_bias_ratio)) > 0.03
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The total's forecasts were off by {{ $value | humanizePercentage }} on balance over a week."

      - alert: LoadkinReclusteringFailed
        expr: sum by (job) (increase(loadkin_job_failures_total{step="recluster"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A reclustering failed. The last good clusters stay in use."

      - alert: LoadkinForecastFailing
        # A job that fails is tried again within two minutes, so one failure is no alarm here or below.
        expr: sum by (job) (increase(loadkin_job_failures_total{step="forecast"}[10m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The forecast job keeps failing."

      - alert: LoadkinPublishingFailing
        expr: sum by (job) (increase(loadkin_job_failures_total{step="publish"}[10m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Forecasts or clusters are stored, but cannot be published to Kafka."

      - alert: LoadkinUpkeepFailing
        expr: sum by (job, step) (increase(loadkin_job_failures_total{step!~"forecast|publish|recluster"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The chore {{ $labels.step }} keeps failing."
