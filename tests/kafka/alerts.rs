//! Holds the dashboard and the alert rules against the applications.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::common::*;
use crate::stage::{Cluster, Prometheus};

/// A halt without a known rhythm alerts only after five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(480);

pub struct Monitor {
    _serve: Running,
    prometheus: Prometheus,
    started: Instant,
}

impl Monitor {
    /// Both programs run as they are shipped.
    pub fn start(kafka: &Cluster) -> Self {
        let (serve, address) = serving(kafka.laglens("serve"));
        Self { _serve: serve, prometheus: Prometheus::start(&address, "15s"), started: Instant::now() }
    }

    /// Gives the groups that have had an alert so far.
    fn alerted(&self) -> BTreeSet<String> {
        let alerts = self.prometheus.query(r#"max_over_time(ALERTS{alertstate="firing"}[1h])"#);
        alerts
            .iter()
            .map(|it| it["metric"]["consumergroup"].as_str().unwrap_or_else(|| panic!("{it}")).to_owned())
            .collect()
    }

    pub fn assess(&self, healthy: &[&String], outages: &[&String]) {
        let dashboard: Value = serde_json::from_str(include_str!("../../deploy/grafana-dashboard.json")).unwrap();
        for panel in dashboard["panels"].as_array().unwrap() {
            let query =
                panel["targets"][0]["expr"].as_str().unwrap().replace("$group", ".*").replace("$__rate_interval", "1m");
            assert!(!self.prometheus.query(&query).is_empty(), "{} is empty", panel["title"]);
        }
        let ageless = "count by (consumergroup) (kafka_consumergroup_lag > 0) unless on (consumergroup) laglens_group_age_at_least_seconds";
        assert_eq!(self.prometheus.query(ageless), Vec::<Value>::new());

        let missed = || {
            let alerted = self.alerted();
            Vec::from_iter(outages.iter().filter(|name| !alerted.contains(**name)))
        };
        while !missed().is_empty() && self.started.elapsed() < LONGEST_WAIT {
            std::thread::sleep(Duration::from_secs(5));
        }
        let alerted = self.alerted();
        let alarms: Vec<_> = healthy.iter().filter(|name| alerted.contains(**name)).collect();
        println!(
            "alerts after {:.0?}: missed {:?} of {}, false {alarms:?}",
            self.started.elapsed(),
            missed(),
            outages.len()
        );
        assert!(missed().is_empty() && alarms.is_empty(), "{:#?}", self.prometheus.query("ALERTS"));
    }
}
