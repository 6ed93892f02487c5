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
      - alert: KafkaElectionWouldLoseRecords
        expr: kdump_verify_cluster_offsets_at_risk > 0
        labels: { severity: critical }
        annotations:
          summary: "A short replica can be elected in cluster {{ $labels.cluster_id }}. Start no node, and run kdump verify."
      - alert: KafkaFilesDamaged
        expr: kdump_verify_findings{severity="error"} > 0
        labels: { severity: warning }
        annotations:
          summary: "kdump found {{ $labels.code }} on {{ $labels.instance }}. Run kdump verify."
      - alert: KafkaReplicaDamaged
        expr: kdump_verify_partition_findings{severity="error"} > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.topic }}-{{ $labels.partition }} has {{ $labels.code }} on node {{ $labels.node }}. Run kdump verify."
      - alert: KdumpCheckIncomplete
        expr: kdump_verify_complete == 0
        labels: { severity: warning }
        annotations:
          summary: "kdump could not read every file on {{ $labels.instance }}. Its log says why."
      - alert: KdumpDigestMissing
        expr: >
          kdump_verify_cluster_nodes_not_given > 0
          or time() - kdump_verify_node_checked_timestamp_seconds > 2 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The comparison on {{ $labels.instance }} lacks a recent digest of some node."
      # The last two lines catch a check that never ran. Give the node_exporter of each host that
      # should run one the target label kdump="expected".
      - alert: KdumpCheckMissing
        expr: >
          time() - kdump_verify_last_run_timestamp_seconds > 2 * 86400
          or (max_over_time(kdump_verify_complete[7d]) unless kdump_verify_complete)
          or absent(kdump_verify_complete)
          or (up{kdump="expected"} unless on (instance) kdump_verify_complete)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "There is no recent result from kdump on {{ or $labels.instance \"any host\" }}."
