# promtool test rules deploy/alerts-test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: no check has ever run
    interval: 5m
    input_series: []
    alert_rule_test:
      - eval_time: 2h
        alertname: KdumpCheckMissing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "There is no recent result from kdump on any host." }
  - name: the check has never run on one of two hosts
    interval: 5m
    input_series:
      - { series: 'up{instance="a",kdump="expected"}', values: 1x30 }
      - { series: 'up{instance="b",kdump="expected"}', values: 1x30 }
      - { series: 'kdump_verify_complete{instance="a",kdump="expected"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 2h
        alertname: KdumpCheckMissing
        exp_alerts:
          - exp_labels: { severity: warning, instance: b, kdump: expected }
            exp_annotations: { summary: "There is no recent result from kdump on b." }
