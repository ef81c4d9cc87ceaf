//! The Prometheus endpoint. A scrape reads the latest report, and never waits on Kafka.

pub mod http;

use std::net::TcpListener;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;

use crate::analysis::Report;
use crate::render::prometheus::{self, PartitionSeries};
use crate::render::{Invocation, Screen, Subject, View, json};
use crate::words::printable;
use http::Response;

const UNWELL: &str = "503 Service Unavailable";

#[derive(Clone)]
struct Pages {
    metrics: Response,
    status: Response,
    health: Response,
}

pub struct Exporter {
    pages: Arc<Mutex<Pages>>,
    last_good: Option<Timestamp>,
    series: PartitionSeries,
    labels: Vec<(String, String)>,
    invocation: Invocation,
}

impl Exporter {
    /// Serves on threads, until the process ends.
    pub fn start(
        listener: TcpListener,
        series: PartitionSeries,
        labels: Vec<(String, String)>,
        invocation: Invocation,
    ) -> Self {
        let too_early = Response::text(UNWELL, "the first look has not ended");
        let pages =
            Pages { metrics: metrics(None, None, series, &labels), status: too_early.clone(), health: too_early };
        let pages = Arc::new(Mutex::new(pages));
        let shared = pages.clone();
        http::serve(listener, move |path| {
            let pages = shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
            match path {
                "/metrics" => pages.metrics,
                "/status" => pages.status,
                "/healthz" => pages.health,
                _ => Response::text("404 Not Found", "laglens serves /metrics, /status and /healthz"),
            }
        });
        Self { pages, last_good: None, series, labels, invocation }
    }

    pub fn publish(&mut self, report: &Report) {
        self.last_good = report.is_complete().then_some(report.taken_at).or(self.last_good);
        let metrics = metrics(Some(report), self.last_good, self.series, &self.labels);
        let fresh = Pages { metrics, status: status(report, &self.invocation), health: health(report) };
        *self.pages.lock().unwrap_or_else(PoisonError::into_inner) = fresh;
    }
}

fn metrics(
    report: Option<&Report>,
    last_good: Option<Timestamp>,
    series: PartitionSeries,
    labels: &[(String, String)],
) -> Response {
    let mut body = Vec::new();
    // Writing to memory cannot fail.
    let _ = prometheus::write(&mut body, report, last_good, series);
    Response::new("200 OK", Response::TEXT, prometheus::with_labels(body, labels))
}

fn status(report: &Report, invocation: &Invocation) -> Response {
    let (mut body, view) = (Vec::new(), View { subject: Subject::Groups, ..View::default() });
    let _ = json::write(&mut body, Screen::default(), report, view, invocation);
    Response::new("200 OK", "application/json", body)
}

/// A partial look is healthy: to restart the exporter would not bring a broker back.
fn health(report: &Report) -> Response {
    let mut followers = report.replicas.iter().flat_map(|it| &it.followers);
    let is_blank = report.groups.is_empty() && followers.all(|it| it.lag.is_none());
    match report.problems.first() {
        Some(problem) if is_blank => Response::text(UNWELL, &printable(&problem.fault.message)),
        _ => Response::text("200 OK", "ok"),
    }
}
