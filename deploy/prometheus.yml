# Scrapes laglens serve, and sends the alerts to Alertmanager. Both run on the same host.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - alerts.yml
alerting:
  alertmanagers:
    - static_configs:
        - targets: [127.0.0.1:9093]
scrape_configs:
  - job_name: laglens
    static_configs:
      - targets: [127.0.0.1:9308]
