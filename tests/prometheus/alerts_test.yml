# Each rule stays quiet through a blip in the first 5 minutes, and fires on the fault that follows.
rule_files: [../../tuning/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: DueringDown
    interval: 1m
    input_series:
      - series: 'duering_serving{name="a"}'
        values: '1 0 1 1 1 1 0x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringDown",alertstate="firing",severity="critical",name="a"}'
            value: 1

  - name: DueringExporterDown
    interval: 1m
    input_series:
      - series: 'up{job="duering"}'
        values: '1 0 1 1 1 1 0x14'
      - series: 'up{job="other"}'
        values: '0x20'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringExporterDown",alertstate="firing",severity="warning",job="duering"}'
            value: 1

  - name: DueringDaemonStalled
    interval: 1m
    input_series:
      - series: 'duering_anomaly{name="a",kind="daemon_stalled"}'
        values: '0 1 0 0 0 0 1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringDaemonStalled",alertstate="firing",severity="critical",name="a",kind="daemon_stalled"}'
            value: 1

  - name: DueringJournalFailing
    interval: 1m
    input_series:
      - series: 'duering_journal_failing{name="a"}'
        values: '0x5 1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringJournalFailing",alertstate="firing",severity="critical",name="a"}'
            value: 1

  - name: DueringJournalLagging
    interval: 1m
    input_series:
      - series: 'duering_journal_lag_seconds{name="a"}'
        values: '0 2 0.5 0.5 0.5 0.5 3x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringJournalLagging",alertstate="firing",severity="warning",name="a"}'
            value: 1

  - name: DueringTableFilling
    interval: 1m
    input_series:
      - series: 'duering_anomaly{name="a",kind="table_filling"}'
        values: '0x5 1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringTableFilling",alertstate="firing",severity="critical",name="a",kind="table_filling"}'
            value: 1

  - name: DueringClientsNearlyFull
    interval: 1m
    input_series:
      - series: 'duering_clients{name="a"}'
        values: '57x5 58x14'
      - series: 'duering_max_clients{name="a"}'
        values: '64x20'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringClientsNearlyFull",alertstate="firing",severity="warning",name="a"}'
            value: 1

  - name: DueringStandbyLost
    interval: 1m
    input_series:
      - series: 'duering_standby{name="a"}'
        values: '1 0 0 0 1 1 0x14'
      - series: 'duering_standby{name="never-had-one"}'
        values: '0x20'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringStandbyLost",alertstate="firing",severity="warning",name="a"}'
            value: 1

  - name: DueringRestarting
    interval: 1m
    input_series:
      - series: 'duering_starts_total{name="a"}'
        values: '1 1 2 2 2 2 3+1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringRestarting",alertstate="firing",severity="warning",name="a"}'
            value: 1

  - name: DueringMissingLeads
    interval: 1m
    input_series:
      - series: 'duering_missed_leads_total{name="a"}'
        values: '0+1x5 10+5x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringMissingLeads",alertstate="firing",severity="warning",name="a"}'
            value: 1

  - name: DueringEventsUndelivered
    interval: 1m
    input_series:
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="no_reader"}'
        values: '0 1 0 0 0 0 1x13 0'
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="reader_behind"}'
        values: '0x19 1'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringEventsUndelivered",alertstate="firing",severity="critical",name="a",channel="c"}'
            value: 1

  - name: DueringHeldTooLong
    interval: 1m
    input_series:
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="held_too_long"}'
        values: '0 1 0 0 0 0 1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringHeldTooLong",alertstate="firing",severity="warning",name="a",channel="c",kind="held_too_long"}'
            value: 1

  - name: DueringLatenessHigh
    interval: 1m
    input_series:
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="lateness_high"}'
        values: '0 1 0 0 0 0 1x14'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringLatenessHigh",alertstate="firing",severity="warning",name="a",channel="c",kind="lateness_high"}'
            value: 1

  - name: DueringArmRateUnusual
    interval: 1m
    input_series:
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="arm_rate_low"}'
        values: '0 1 0 0 0 0 1x14'
      - series: 'duering_channel_anomaly{name="a",channel="c",kind="arm_rate_high"}'
        values: '0x20'
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5m])
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="DueringArmRateUnusual",alertstate="firing",severity="info",name="a",channel="c",kind="arm_rate_low"}'
            value: 1
