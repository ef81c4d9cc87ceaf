//! A real Alertmanager on the route in `deploy/`, and a webhook that keeps its notifications.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::web::{WebServer, free_address};
use crate::common::*;

pub struct Alertmanager {
    _running: Running,
    _webhook: WebServer,
    _folder: tempfile::TempDir,
    pub address: String,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Alertmanager {
    pub fn start() -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
        let received = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&received);
        let webhook = WebServer::start(move |body| {
            kept.lock().unwrap().push(serde_json::from_slice(body).unwrap());
            String::new()
        });
        let config = include_str!("../../../deploy/alertmanager.yml").replace("127.0.0.1:5001", &webhook.address);
        std::fs::write(folder.path().join("config"), config).unwrap();
        let mut command = Command::new("prometheus-alertmanager");
        command.args(["--config.file=config", "--storage.path=data", "--cluster.listen-address="]);
        let running = Running::start(command.args(["--web.listen-address", &address]).current_dir(folder.path()));
        eventually("Alertmanager", || get(&address, "/-/ready").0 == 200);
        Self { _running: running, _webhook: webhook, _folder: folder, address, received }
    }

    /// Gives a sorted line for each notification so far: its team, its severity, its cause and how many alerts it has.
    pub fn notifications(&self) -> Vec<String> {
        let line = |notification: &Value| {
            let label = |name: &str| notification["commonLabels"][name].as_str();
            let cause = label("code").or(label("consumergroup")).or(label("alertname")).unwrap();
            let alerts = notification["alerts"].as_array().unwrap().len();
            format!("{}: {} {cause} {alerts}", label("team").unwrap_or("kafka"), label("severity").unwrap())
        };
        let mut lines = Vec::from_iter(self.received.lock().unwrap().iter().map(line));
        lines.sort();
        lines
    }
}
