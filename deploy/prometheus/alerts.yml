groups:
  # Moving vehicles only, and only on enough cases to mean something. The built-in model is left
  # out: it is the baseline, and its radius is a fixed rule.
  - name: nextfix-accuracy
    rules:
      - record: model:nextfix_moving_cases:increase15m
        expr: |
          sum by (model) (increase(nextfix_position_error_meters_count{
            method="model", motion="moving", model!="dead-reckoning"}[15m]))

      - alert: NextfixWorseThanDeadReckoning
        expr: |
          sum by (model) (rate(nextfix_position_error_meters_sum{method="model", motion="moving"}[15m]))
            / sum by (model) (rate(nextfix_position_error_meters_sum{method="dead_reckoning", motion="moving"}[15m]))
            > 1.02
          and model:nextfix_moving_cases:increase15m > 500
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} has {{ $value | humanizePercentage }} of dead reckoning's error."
          action: Go back to the previous model or to dead-reckoning, then train on recent pings.

      - record: model:nextfix_moving_coverage:ratio15m
        expr: |
          sum by (model) (increase(nextfix_positions_covered_total{motion="moving"}[15m]))
            / (model:nextfix_moving_cases:increase15m > 500)

      - alert: NextfixCoverageDrifting
        expr: model:nextfix_moving_coverage:ratio15m < 0.8 or model:nextfix_moving_coverage:ratio15m > 0.97
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The radius of {{ $labels.model }} holds {{ $value | humanizePercentage }} of real positions, not 90%."
          action: Train on recent pings, which calibrates the radius again.

      - alert: NextfixFallingBack
        expr: |
          sum by (fallback) (rate(nextfix_predictions_total{fallback!="none"}[10m]))
            / ignoring (fallback) group_left sum(rate(nextfix_predictions_total[10m]))
            > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of predictions fall back to dead reckoning: {{ $labels.fallback }}."
          action: >-
            For model_failed, read the predictor's log. For swapped_coordinates, fix the feed.
            Otherwise train on pings from where and how the fleet moves now.

  - name: nextfix-pipeline
    rules:
      - record: service:nextfix_lag_records:sum
        expr: |
          sum by (service) (nextfix_consumer_lag_records)
          or label_replace(max(nextfix_monitor_lag_records), "service", "monitor", "", "")

      - record: nextfix:pings:rate5m
        expr: sum(rate(nextfix_pings_accepted_total[5m])) + sum(rate(nextfix_pings_rejected_total[5m]))

      # The troughs are above the earlier peaks, so a sawtooth is no growth.
      - alert: NextfixLagGrowing
        expr: |
          min_over_time(service:nextfix_lag_records:sum[5m])
            > max_over_time(service:nextfix_lag_records:sum[5m] offset 10m) + 100
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} is {{ $value | humanize }} records behind, and losing ground."
          action: Give it more CPU, or start more workers, up to one for each partition.

      # Repeats are normal: some feeds send a vehicle's last fix until it reports again.
      - alert: NextfixRejectsSurging
        expr: |
          sum by (reason) (rate(nextfix_pings_rejected_total{reason!~"repeat|not_a_fix"}[5m]))
            / ignoring (reason) group_left nextfix:pings:rate5m
            > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of pings are rejected as {{ $labels.reason }}."
          action: Find the vehicles and offsets on the rejected topic, and run nextfix inspect on the input.

      - alert: NextfixNoInput
        expr: nextfix:pings:rate5m == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No ping has come through the pipeline for 15 minutes.
          action: If there is no lag, check the producers and --input-topic; else see /readyz of the service that lags.

      - alert: NextfixVehiclesSplit
        expr: max(nextfix_split_vehicles) > 0
        for: 15m # longer than the monitor remembers one move, as when partitions are added
        labels: { severity: warning }
        annotations:
          summary: "The pings of {{ $value }} vehicles come through several partitions."
          action: Key the pings by vehicle with one partitioner, or run ingest with --rekey.

      - alert: NextfixServiceDown
        expr: |
          min by (service) (nextfix_service_up) == 0
          or absent(nextfix_service_up{service="ingest"})
          or absent(nextfix_service_up{service="router"})
          or absent(nextfix_service_up{service="predictor"})
          or absent(nextfix_service_up{service="scorer"})
          or label_replace(absent(nextfix_pings_accepted_total), "service", "monitor", "", "")
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} is stuck or does not answer."
          action: Read its log and start it again. It goes on where it stopped.

  - name: nextfix-learning
    rules:
      # Only where an archiver has run within the time that Kafka keeps its input.
      - alert: NextfixArchiverStalled
        expr: |
          sum(rate(nextfix_pings_accepted_total[15m])) > 0
          and on () count_over_time(nextfix_service_up{service="archiver"}[3d])
          unless on () sum(rate(nextfix_batch_pings_count{service="archiver"}[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Pings are accepted, but nothing has been archived for 30 minutes.
          action: Read the archiver's log, and check the archive's room and rights. Kafka keeps the fixes for 3 days.

      - alert: NextfixModelOld
        expr: (time() - min(nextfix_model_learned_until_timestamp_seconds != 0)) / 86400 > 30
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The newest fix that the serving model has learned from is {{ $value | humanize }} days old."
          action: Run nextfix retrain, or read in its output why it keeps the old model.

      - alert: NextfixModelRefused
        expr: max(nextfix_model_refused) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A worker cannot load the model that its store names, and serves an earlier one.
          action: Read the cause in its log. Promote the model's folder again, or roll back.
