# Alerts on movement rather than on a number of offsets, which means little across topics.
#
# Every alert keeps the labels of serve --label. Those that use laglens_group_info whole also have all labels from the limits file.
# The others take only team from it: name any more beside team in group_left.
#
# So that two exporters page once, the alerts about groups drop the labels in which those differ. If your scrape adds others, name them
# beside instance.
groups:
  - name: laglens
    rules:
      # Old records wait for a group without members, and laglens cannot tell yet whether anybody uses it. It raises no alert.
      - record: laglens:group_maybe_abandoned
        expr: |
          laglens_group_status{status="warning"}
          and on (job, instance, consumergroup) laglens_group_finding{code="undecided"}
          and on (job, instance, consumergroup) kafka_consumergroup_members == 0

      - record: laglens:group_incident
        expr: laglens_group_incident * on (job, instance, consumergroup) group_right (incident, code) laglens_group_info

      - record: laglens:critical_group_incident
        expr: laglens:group_incident and on (job, instance, consumergroup) laglens_group_status{status="critical"}

      # Groups that stopped together turn critical one by one. The first of a team alerts for all, so that one page names them.
      - record: laglens:paging_group_incident
        expr: |
          laglens:critical_group_incident
          or (laglens:group_incident{code!="traffic-surge"} and on (job, instance, incident, team) laglens:critical_group_incident)

      - alert: KafkaIncident
        expr: max without (instance, pod, node, pod_template_hash) (laglens:paging_group_incident)
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} is part of the incident {{ $labels.incident }}. Run laglens diagnose."

      - alert: KafkaIncident
        expr: max without (instance, pod, node, pod_template_hash) (laglens:group_incident unless laglens:paging_group_incident)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} is part of the incident {{ $labels.incident }}. Run laglens diagnose."

      # The alerts about a broker have no team, and so go to those who run Kafka.
      - alert: KafkaBrokerFault
        expr: max without (instance, pod, node, pod_template_hash) (laglens_incident{code="broker-fault", severity="critical"})
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "Groups have stopped because of broker {{ $labels.broker }}. Run laglens diagnose --all-groups."

      - alert: KafkaBrokerFault
        expr: max without (instance, pod, node, pod_template_hash) (laglens_incident{code="broker-fault", severity="warning"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Broker {{ $labels.broker }} is down or out of reach. Run laglens diagnose --all-groups."

      # A group's own page is held back only while the page for its incident fires. This rule must come after that one.
      - alert: KafkaGroupCritical
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            laglens_group_info and on (job, instance, consumergroup) laglens_group_status{status="critical"}
          )
          unless ignoring (alertname, alertstate, severity, incident, code)
          ALERTS{alertname="KafkaIncident", alertstate="firing", severity="critical"}
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} has stopped, has lost records or is over its limit. Run laglens diagnose."

      - alert: KafkaGroupMissing
        expr: max without (instance, pod, node, pod_template_hash) (laglens_group_missing)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The limits file asks for members of {{ $labels.consumergroup }}, but Kafka has no such group."

      # The page for an outage ends once the group is abandoned. This alert keeps that from passing for a recovery.
      - alert: KafkaOutageAbandoned
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            laglens_group_info and on (job, instance, consumergroup) laglens_group_status{status="abandoned"}
          )
          and ignoring (alertname, alertstate, severity, incident, code)
          max_over_time(ALERTS{alertname=~"KafkaGroupCritical|KafkaIncident", alertstate="firing", severity="critical"}[1d])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} was critical, and is now abandoned. Start it, or delete it."

      # A sink that buffers records looks frozen too. Give it a max-age in the limits file.
      - alert: KafkaPartitionFrozen
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            (
              laglens_partition_frozen_seconds > 300
              and ignoring (status) laglens_partition_status{status="warning"}
              and on (job, instance, consumergroup) laglens_group_finding{severity!="info"}
              unless on (job, instance, consumergroup) laglens_group_incident
              unless on (job, instance, consumergroup) laglens:group_maybe_abandoned
            ) * on (job, instance, consumergroup) group_left (team) laglens_group_info
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} does not move on {{ $labels.topic }}/{{ $labels.partition }}. Run laglens diagnose."

      # A frozen partition grows too, and has its own alert. So does a job between its runs, which is no fault.
      - alert: KafkaLagGrowing
        expr: |
          max without (instance, pod, node, pod_template_hash, partition, trend) (
            (
              laglens_partition_trend{trend="growing"}
              unless ignoring (trend) laglens_partition_frozen_seconds
              unless on (job, instance, consumergroup) laglens_group_status{status=~"ok|abandoned"}
              unless on (job, instance, consumergroup) laglens_group_incident
              unless on (job, instance, consumergroup) laglens:group_maybe_abandoned
              unless ignoring (trend, flag) laglens_partition_flag{flag="abandoned"}
            ) * on (job, instance, consumergroup) group_left (team) laglens_group_info
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} falls behind on {{ $labels.topic }}. Run laglens diagnose."

      - alert: KafkaLagDrainsSlowly
        expr: |
          max without (instance, pod, node, pod_template_hash, partition) (
            (laglens_partition_drain_seconds unless on (job, instance, consumergroup) laglens_group_incident)
            * on (job, instance, consumergroup) group_left (team) laglens_group_info
          ) > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} needs over an hour to catch up on {{ $labels.topic }}."

      - alert: KafkaRecordsAtRisk
        expr: |
          max without (instance, pod, node, pod_template_hash, partition) (
            (
              laglens_partition_flag{flag="negative"}
              unless ignoring (flag) laglens_partition_flag{flag="abandoned"}
              unless on (job, instance, consumergroup) laglens:group_maybe_abandoned
            ) * on (job, instance, consumergroup) group_left (team) laglens_group_info
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} may lose records of {{ $labels.topic }}. Run laglens diagnose."

      - alert: KafkaRecordsAtRisk
        expr: |
          min without (instance, pod, node, pod_template_hash, partition) (
            laglens_partition_flag{flag="retention-risk"}
            * on (job, instance, consumergroup) group_left () laglens_group_seconds_to_loss
            * on (job, instance, consumergroup) group_left (team) laglens_group_info
          )
        for: 5m
        labels:
          severity: critical
          flag: retention-risk
        annotations:
          summary: "Retention reaches {{ $labels.consumergroup }} in {{ $value | humanizeDuration }}. Run laglens diagnose."

      # Unknown lag has no series, so the alerts above fall silent. The last line notices if one exporter of several is down.
      - alert: KafkaLagUnknown
        expr: |
          (laglens_complete == 0 unless on (job, instance) laglens_incident{code="broker-fault"})
          or absent(laglens_complete)
          or (up == 0 and on (job, instance) max_over_time(laglens_complete[1d]) and on () laglens_complete)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: laglens is down, or cannot measure everything.

      # A file for the textfile collector stays as it is when its cron job stops or fails.
      - alert: KafkaLagOutOfDate
        expr: |
          time() - laglens_last_success_timestamp_seconds > 900
          unless laglens_complete == 0
        labels:
          severity: warning
        annotations:
          summary: laglens has measured nothing for 15 minutes, so its figures are out of date.
