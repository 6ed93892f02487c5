groups:
  - name: kdump
    rules:
      - alert: KafkaBrokerWouldNotStart
        expr: kdump_verify_broker_starts == 0
        labels: { severity: critical }
        annotations:
          summary: "Broker {{ $labels.node }} would not start again. Do not restart it, and run kdump verify."
      - alert: KafkaRestartWouldLoseRecords
        expr: kdump_verify_offsets_at_risk > 0
        labels: { severity: critical }
        annotations:
          summary: "A restart of broker {{ $labels.node }} would lose {{ $value }} offsets. Run kdump verify."
      - alert: KafkaFilesDamaged
        expr: kdump_verify_findings{severity="error"} > 0
        labels: { severity: warning }
        annotations:
          summary: "kdump found {{ $labels.code }} on {{ $labels.instance }}. Run kdump verify."
      - alert: KdumpCheckIncomplete
        expr: kdump_verify_complete == 0
        labels: { severity: warning }
        annotations:
          summary: "kdump could not read every file on {{ $labels.instance }}. Its log says why."
      - alert: KdumpCheckMissing
        expr: >
          time() - kdump_verify_last_run_timestamp_seconds > 2 * 86400
          or (max_over_time(kdump_verify_complete[7d]) unless kdump_verify_complete)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "There is no recent result from kdump on {{ $labels.instance }}."
