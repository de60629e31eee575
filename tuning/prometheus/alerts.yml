# Alert rules for `duering metrics --listen`. Name this file under rule_files in prometheus.yml.
groups:
  - name: duering
    rules:
      - alert: DueringDown
        expr: duering_serving == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No daemon serves {{ $labels.name }}"
          action: "Start one with `duering serve`. Pending timers are kept, and fire when it is back."

      - alert: DueringExporterDown
        expr: up{job="duering"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The exporter at {{ $labels.instance }} does not answer"
          action: "No other rule can fire until `duering metrics --listen` is back."

      - alert: DueringDaemonStalled
        expr: duering_anomaly{kind="daemon_stalled"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The daemon of {{ $labels.name }} has stopped ticking"
          action: "See whether it is stopped or starved of CPU. A standby takes over only once it has ended."

      - alert: DueringJournalFailing
        expr: duering_journal_failing == 1
        labels: {severity: critical}
        annotations:
          summary: "Durable timers of {{ $labels.name }} do not reach the disk"
          action: "`duering stat` names the error. due_sync fails until it is mended."

      - alert: DueringJournalLagging
        expr: duering_journal_lag_seconds > 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The journal of {{ $labels.name }} lags"
          action: "Check the disk under the state directory."

      - alert: DueringTableFilling
        expr: duering_anomaly{kind="table_filling"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The table of {{ $labels.name }} is about to fill"
          action: "`duering stat` shows which channel holds the memory; `duering grow` enlarges the table."

      - alert: DueringClientsNearlyFull
        expr: duering_clients / duering_max_clients >= 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} is running out of client places"
          action: "Add some with `duering grow --clients`."

      - alert: DueringStandbyLost
        expr: duering_standby == 0 and max_over_time(duering_standby[1d]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} no longer has a standby"
          action: "Start one with `duering serve --standby`."

      - alert: DueringRestarting
        expr: increase(duering_starts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The daemon of {{ $labels.name }} keeps restarting"
          action: "Its log says why."

      - alert: DueringMissingLeads
        expr: increase(duering_missed_leads_total[5m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "The firing thread of {{ $labels.name }} is often away for longer than the lead"
          action: "`duering doctor` measures the host and recommends a lead."

      - alert: DueringEventsUndelivered
        expr: >-
          max without (kind)
          (duering_channel_anomaly{kind=~"no_reader|reader_stalled|reader_behind"}) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Events wait on {{ $labels.channel }} of {{ $labels.name }}"
          action: "`duering stat` says whether its reader is absent, not polling or behind."

      - alert: DueringHeldTooLong
        expr: duering_channel_anomaly{kind="held_too_long"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Events on {{ $labels.channel }} of {{ $labels.name }} are not acknowledged"
          action: "`duering list {{ $labels.channel }}` shows them."

      - alert: DueringLatenessHigh
        expr: duering_channel_anomaly{kind="lateness_high"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.channel }} of {{ $labels.name }} is far later than usual"
          action: "`duering late {{ $labels.channel }}` gives the causes."

      - alert: DueringArmRateUnusual
        expr: duering_channel_anomaly{kind=~"arm_rate_high|arm_rate_low"} == 1
        for: 1m
        labels: {severity: info}
        annotations:
          summary: "The arm rate on {{ $labels.channel }} of {{ $labels.name }} is far from usual"
          action: "`duering top` shows the rates."
