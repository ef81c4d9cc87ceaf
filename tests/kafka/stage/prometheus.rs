//! A real Prometheus with its Alertmanager, on the files in `deploy/`.

use std::process::Command;

use serde_json::Value;

use super::Alertmanager;
use super::web::free_address;
use crate::common::*;

pub struct Prometheus {
    _running: Running,
    pub alertmanager: Alertmanager,
    address: String,
    _folder: tempfile::TempDir,
}

impl Prometheus {
    /// It scrapes `target` and evaluates its rules once in each `interval`.
    pub fn start(target: &str, interval: &str) -> Self {
        let (folder, rules) = (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/alerts.yml"));
        let (alertmanager, address) = (Alertmanager::start(), free_address());
        let config = include_str!("../../../deploy/prometheus.yml").replace("127.0.0.1:9308", target);
        let config = config.replace("127.0.0.1:9093", &alertmanager.address);
        std::fs::write(folder.path().join("config"), config.replace("15s", interval).replace("alerts.yml", rules))
            .unwrap();
        let mut command = Command::new("prometheus");
        command.args(["--config.file=config", "--storage.tsdb.path=data", "--web.listen-address", &address]);
        Self { _running: Running::start(command.current_dir(folder.path())), alertmanager, address, _folder: folder }
    }

    /// It gives no series until Prometheus is ready, and panics on a query that is refused.
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("query", expression).finish();
        match get(&self.address, &format!("/api/v1/query?{query}")) {
            (0 | 503, _) => Vec::new(),
            (200, body) => serde_json::from_str::<Value>(&body).unwrap()["data"]["result"].as_array().unwrap().clone(),
            (_, body) => panic!("{expression}: {body}"),
        }
    }
}
