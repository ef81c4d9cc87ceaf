# Alerts on movement rather than on a number of offsets, which means little across topics.
groups:
  - name: laglens
    rules:
      - alert: KafkaGroupCritical
        expr: count by (consumergroup) (laglens_group_status{status="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} has stopped, or has lost records. Run laglens diagnose."

      # A sink that buffers records looks frozen too. To leave it out, add {consumergroup!="NAME"} to the first series.
      - alert: KafkaPartitionFrozen
        expr: |
          laglens_partition_frozen_seconds > 300
          and ignoring (status) laglens_partition_status{status="warning"}
          and on (consumergroup) laglens_group_finding{severity!="info"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} does not move on {{ $labels.topic }}/{{ $labels.partition }}. Run laglens diagnose."

      # A frozen partition grows too, and has its own alert.
      - alert: KafkaLagGrowing
        expr: |
          count by (consumergroup, topic) (
            laglens_partition_trend{trend="growing"}
            unless ignoring (trend) laglens_partition_frozen_seconds
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} falls behind on {{ $labels.topic }}. Run laglens diagnose."

      - alert: KafkaLagDrainsSlowly
        expr: max by (consumergroup, topic) (laglens_partition_drain_seconds) > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} needs over an hour to catch up on {{ $labels.topic }}."

      - alert: KafkaRecordsAtRisk
        expr: count by (consumergroup, topic, flag) (laglens_partition_flag{flag=~"negative|retention-risk"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} may lose records of {{ $labels.topic }}. Run laglens diagnose."

      # Unknown lag has no series, so the alerts above fall silent.
      - alert: KafkaLagUnknown
        expr: laglens_complete == 0 or absent(laglens_complete)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: laglens is down, or cannot measure everything.
