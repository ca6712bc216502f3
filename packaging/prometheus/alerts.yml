# Alert rules for heddle. They expect one scrape job for each fabric, whose
# name starts with "heddle" and which lists all of that fabric's managers.
# A heddle watch takes their place, or has a job of its own.
groups:
  - name: heddle
    rules:
      - alert: HeddleUnreachable
        expr: up{job=~"heddle.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The manager at {{ $labels.instance }} does not answer.

      - alert: HeddleNoMaster
        expr: max by (job) (up{job=~"heddle.*"}) unless max by (job) (heddle_subnet_up) == 1 unless max by (job) (heddle_watching) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No manager of {{ $labels.job }} has the subnet up.

      - alert: HeddleTwoMasters
        expr: sum by (job) (heddle_sm_state{state="master"}) > 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} has several masters, so the fabric is split."

      - alert: HeddleCriticalFinding
        expr: heddle_findings{severity="critical"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} findings of kind {{ $labels.kind }}. Run heddle doctor on {{ $labels.instance }}."

      - alert: HeddleFinding
        expr: heddle_findings{severity="warning"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} findings of kind {{ $labels.kind }}. Run heddle doctor on {{ $labels.instance }}."

      - alert: HeddleHostsLost
        expr: heddle_hosts < 0.95 * max_over_time(heddle_hosts[1h])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than 5% of the hosts of {{ $labels.job }} have left within an hour.

      - alert: HeddlePortErrors
        expr: increase(heddle_port_link_errors_total[1h]) > 100
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} keeps receiving damaged data."

      - alert: HeddlePartFailing
        expr: heddle_part_failing > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.node }} port {{ $labels.port }}. heddle doctor names the part to replace."

      - alert: HeddleCablesUnread
        expr: heddle_cable_ends_unknown > heddle_cable_ends_unknown offset 1d + 0.1 * heddle_links
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Many ports of {{ $labels.job }} have stopped telling of their cables. Run heddle cables --problems.

      - alert: HeddleManagementLoss
        expr: rate(heddle_smp_retries_total[10m]) > 0.05 * rate(heddle_smps_total[10m])
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: More than 5% of the management packets of {{ $labels.instance }} are repeats.

      - alert: HeddleCountersStale
        expr: time() - heddle_poll_timestamp_seconds > 3 * heddle_poll_interval_seconds and (heddle_subnet_up == 1 or heddle_watching == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has stopped polling port counters."
