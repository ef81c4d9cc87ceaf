# Run with: promtool test rules deploy/alerts.test.yml
rule_files:
  - alerts.yml
tests:
  - interval: 1m
    input_series:
      - series: laglens_partition_frozen_seconds{consumergroup="stuck", topic="t", partition="1"}
        values: 0+60x20
      - series: laglens_partition_status{consumergroup="stuck", topic="t", partition="1", status="warning"}
        values: 1x20
      - series: laglens_group_finding{consumergroup="stuck", code="stuck-partition", severity="warning"}
        values: 1x20
      - series: laglens_partition_frozen_seconds{consumergroup="replay", topic="t", partition="1"}
        values: 0+60x20
      - series: laglens_partition_status{consumergroup="replay", topic="t", partition="1", status="warning"}
        values: 1x20
      - series: laglens_group_finding{consumergroup="replay", code="draining", severity="info"}
        values: 1x20
      - series: laglens_partition_frozen_seconds{consumergroup="job", topic="t", partition="1"}
        values: 0+60x20
      - series: laglens_partition_status{consumergroup="job", topic="t", partition="1", status="ok"}
        values: 1x20
      - series: laglens_group_status{consumergroup="stuck", status="warning"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="stuck", topic="t", partition="1", trend="growing"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="slow", topic="t", partition="1", trend="growing"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="well", topic="t", partition="1", trend="steady"}
        values: 1x20
      - series: laglens_partition_drain_seconds{consumergroup="far", topic="t", partition="0"}
        values: 9000-60x20
      - series: laglens_partition_drain_seconds{consumergroup="near", topic="t", partition="0"}
        values: 4000-60x20
      - series: laglens_partition_flag{consumergroup="mirror", topic="t", partition="0", flag="negative"}
        values: 1x20
      - series: laglens_partition_flag{consumergroup="well", topic="t", partition="0", flag="markers-only"}
        values: 1x20
      - series: laglens_group_info{consumergroup="stuck", team="a"}
        values: 1x20
      - series: laglens_group_info{consumergroup="replay"}
        values: 1x20
      - series: laglens_group_info{consumergroup="job"}
        values: 1x20
      - series: laglens_group_info{consumergroup="slow", team="a"}
        values: 1x20
      - series: laglens_group_info{consumergroup="well"}
        values: 1x20
      - series: laglens_group_info{consumergroup="far", team="a"}
        values: 1x20
      - series: laglens_group_info{consumergroup="near"}
        values: 1x20
      - series: laglens_group_info{consumergroup="mirror", team="a"}
        values: 1x20
      - series: laglens_group_info{consumergroup="nightly"}
        values: 1x20
      - series: laglens_group_info{consumergroup="junk"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="nightly", topic="t", partition="1", trend="growing"}
        values: 1x20
      - series: laglens_group_status{consumergroup="nightly", status="ok"}
        values: 1x20
      - series: laglens_partition_flag{consumergroup="junk", topic="t", partition="0", flag="retention-risk"}
        values: 1x20
      - series: laglens_partition_flag{consumergroup="junk", topic="t", partition="0", flag="abandoned"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="junk", topic="t", partition="0", trend="growing"}
        values: 1x20
      - series: laglens_group_info{consumergroup="unproven"}
        values: 1x20
      - series: laglens_group_status{consumergroup="unproven", status="warning"}
        values: 1x20
      - series: laglens_group_finding{consumergroup="unproven", code="undecided", severity="warning"}
        values: 1x20
      - series: kafka_consumergroup_members{consumergroup="unproven"}
        values: 0x20
      - series: laglens_partition_flag{consumergroup="unproven", topic="t", partition="0", flag="retention-risk"}
        values: 1x20
      - series: laglens_partition_trend{consumergroup="unproven", topic="t", partition="0", trend="growing"}
        values: 1x20
      - series: laglens_complete
        values: 1x10 0x10
    alert_rule_test:
      - {eval_time: 5m, alertname: KafkaPartitionFrozen}
      - eval_time: 6m
        alertname: KafkaPartitionFrozen
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: stuck, team: a, topic: t, partition: "1"}
            exp_annotations: {summary: stuck does not move on t/1. Run laglens diagnose.}
      - {eval_time: 14m, alertname: KafkaLagGrowing}
      - eval_time: 16m
        alertname: KafkaLagGrowing
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: slow, team: a, topic: t}
            exp_annotations: {summary: slow falls behind on t. Run laglens diagnose.}
      - eval_time: 16m
        alertname: KafkaLagDrainsSlowly
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: far, team: a, topic: t}
            exp_annotations: {summary: far needs over an hour to catch up on t.}
      - eval_time: 6m
        alertname: KafkaRecordsAtRisk
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: mirror, team: a, topic: t, flag: negative}
            exp_annotations: {summary: mirror may lose records of t. Run laglens diagnose.}
      - {eval_time: 15m, alertname: KafkaLagUnknown}
      - eval_time: 17m
        alertname: KafkaLagUnknown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "laglens is down, or cannot measure everything."}

  # Two exporters look at the east cluster, and one at the west, which has a healthy group of the same name.
  - interval: 1m
    input_series:
      - series: laglens_group_info{instance="a", cluster="east", consumergroup="down", tier="1"}
        values: 1x20
      - series: laglens_group_status{instance="a", cluster="east", consumergroup="down", status="critical"}
        values: 1x20
      - series: laglens_group_info{instance="b", pod="laglens-b", cluster="east", consumergroup="down", tier="1"}
        values: 1x20
      - series: laglens_group_status{instance="b", pod="laglens-b", cluster="east", consumergroup="down", status="critical"}
        values: 1x20
      - series: laglens_group_info{instance="c", cluster="west", consumergroup="down", tier="1"}
        values: 1x20
      - series: laglens_group_status{instance="c", cluster="west", consumergroup="down", status="ok"}
        values: 1x20
      - series: laglens_complete{instance="a", cluster="east"}
        values: 1x20
      - series: laglens_complete{instance="c", cluster="west"}
        values: 1 1 1 stale
      - series: up{instance="c"}
        values: 1 1 1 0x17
      - series: up{instance="another-program"}
        values: 0x20
    alert_rule_test:
      - eval_time: 1m
        alertname: KafkaGroupCritical
        exp_alerts:
          - exp_labels: {severity: critical, cluster: east, consumergroup: down, tier: "1"}
            exp_annotations: {summary: "down has stopped, has lost records or is over its limit. Run laglens diagnose."}
      - eval_time: 9m
        alertname: KafkaLagUnknown
        exp_alerts:
          - exp_labels: {severity: warning, instance: c}
            exp_annotations: {summary: "laglens is down, or cannot measure everything."}

  # An outage is not mended, junk was never critical, a group that must run is gone, and a cron job stops at minute 5.
  - interval: 1m
    input_series:
      - series: laglens_group_info{consumergroup="down", team="a"}
        values: 1x30
      - series: laglens_group_status{consumergroup="down", status="critical"}
        values: 1x10 stale
      - series: laglens_group_status{consumergroup="down", status="abandoned"}
        values: _x11 1x20
      - series: laglens_group_info{consumergroup="junk"}
        values: 1x30
      - series: laglens_group_status{consumergroup="junk", status="abandoned"}
        values: 1x30
      - series: laglens_group_missing{consumergroup="^billing$", team="b"}
        values: 1x30
      - series: laglens_complete
        values: 1x30
      - series: laglens_last_success_timestamp_seconds
        values: 0+60x5 300x25
    alert_rule_test:
      - {eval_time: 10m, alertname: KafkaOutageAbandoned}
      - eval_time: 25m
        alertname: KafkaOutageAbandoned
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: down, team: a}
            exp_annotations: {summary: "down was critical, and is now abandoned. Start it, or delete it."}
      - eval_time: 3m
        alertname: KafkaGroupMissing
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: ^billing$, team: b}
            exp_annotations: {summary: "The limits file asks for members of ^billing$, but Kafka has no such group."}
      - {eval_time: 19m, alertname: KafkaLagOutOfDate}
      - eval_time: 22m
        alertname: KafkaLagOutOfDate
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "laglens has measured nothing for 15 minutes, so its figures are out of date."}

  # Three groups stop together, and turn critical one by one. Two recover, and the third then has a fault of its own.
  - interval: 1m
    input_series:
      - series: laglens_group_info{consumergroup="first", team="a", env="live"}
        values: 1x20
      - series: laglens_group_incident{consumergroup="first", incident="stop-1", code="stopped-together", env="live"}
        values: 1x5 stale
      - series: laglens_group_status{consumergroup="first", status="critical", env="live"}
        values: _ 1x4 stale
      - series: laglens_group_info{consumergroup="second", team="a", env="live"}
        values: 1x20
      - series: laglens_group_incident{consumergroup="second", incident="stop-1", code="stopped-together", env="live"}
        values: 1x5 stale
      - series: laglens_group_status{consumergroup="second", status="critical", env="live"}
        values: _x3 1x20
      - series: laglens_group_info{consumergroup="mild", team="b", env="live"}
        values: 1x20
      - series: laglens_group_incident{consumergroup="mild", incident="stop-1", code="stopped-together", env="live"}
        values: 1x5 stale
      # Another cluster has a group of the same name, which is in no incident.
      - series: laglens_group_info{consumergroup="first", team="a", env="test", instance="2"}
        values: 1x5 stale
      - series: laglens_group_status{consumergroup="first", status="critical", env="test", instance="2"}
        values: 1x5 stale
    promql_expr_test:
      - expr: count by (alertname, severity, consumergroup, env) (ALERTS{alertstate="firing", alertname!="KafkaLagUnknown"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="KafkaIncident", severity="critical", consumergroup="first", env="live"}', value: 1}
          - {labels: '{alertname="KafkaIncident", severity="critical", consumergroup="second", env="live"}', value: 1}
          - {labels: '{alertname="KafkaGroupCritical", severity="critical", consumergroup="first", env="test"}', value: 1}
      - expr: count by (alertname, severity, consumergroup, env) (ALERTS{alertstate="firing", alertname!="KafkaLagUnknown"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="KafkaIncident", severity="critical", consumergroup="first", env="live"}', value: 1}
          - {labels: '{alertname="KafkaIncident", severity="critical", consumergroup="second", env="live"}', value: 1}
          - {labels: '{alertname="KafkaGroupCritical", severity="critical", consumergroup="first", env="test"}', value: 1}
          - {labels: '{alertname="KafkaIncident", severity="warning", consumergroup="mild", env="live"}', value: 1}
      - expr: count by (alertname, severity, consumergroup, env) (ALERTS{alertstate="firing", alertname!="KafkaLagUnknown"})
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="KafkaGroupCritical", severity="critical", consumergroup="second", env="live"}', value: 1}

  # An incident that comes and goes holds no page back. A broker's restart raises nothing, and a longer absence one warning.
  - interval: 1m
    input_series:
      - series: laglens_group_info{consumergroup="g"}
        values: 1x10
      - series: laglens_group_status{consumergroup="g", status="critical"}
        values: 1x10
      - series: laglens_group_incident{consumergroup="g", incident="stop-1", code="stopped-together"}
        values: 1 stale 1 stale 1 stale
      - series: laglens_incident{incident="broker-1", code="broker-fault", severity="warning", broker="1"}
        values: 1 1 stale
      - series: laglens_incident{incident="broker-2", code="broker-fault", severity="warning", broker="2"}
        values: 1x10
      - series: laglens_complete
        values: 0x10
    promql_expr_test:
      - expr: count by (alertname, broker) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="KafkaGroupCritical"}', value: 1}
      - expr: count by (alertname, broker) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="KafkaGroupCritical"}', value: 1}
          - {labels: '{alertname="KafkaBrokerFault", broker="2"}', value: 1}

  - interval: 1m
    input_series:
      - series: laglens_group_info{consumergroup="stopped", team="a"}
        values: 1x10
      - series: laglens_partition_flag{consumergroup="stopped", topic="t", partition="0", flag="retention-risk"}
        values: 1x10
      - series: laglens_group_seconds_to_loss{consumergroup="stopped"}
        values: 3600-60x10
    alert_rule_test:
      - alertname: KafkaRecordsAtRisk
        eval_time: 6m
        exp_alerts:
          - exp_labels: {consumergroup: stopped, team: a, topic: t, flag: retention-risk, severity: critical}
            exp_annotations: {summary: Retention reaches stopped in 54m 0s. Run laglens diagnose.}
