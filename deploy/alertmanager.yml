# Sends the alerts of alerts.yml so that one cause gives one notification for each team. Nothing is muted here.
#
# Put your own receiver in place of the webhook. To send a team's alerts elsewhere, add a route that matches its name under each of
# the two routes, and under the root. The label cluster comes from serve --label.
route:
  receiver: pager
  group_by: [alertname, cluster, team, consumergroup]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # With severity among the labels, a page does not wait behind the warning that came before it.
    - matchers: [incident != ""]
      group_by: [cluster, team, incident, severity]
    # The groups of one incident often near their retention together.
    - matchers: [alertname = KafkaRecordsAtRisk]
      group_by: [alertname, cluster, team]

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/
