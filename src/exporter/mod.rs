//! The Prometheus endpoint. A scrape reads the latest report, and never waits on Kafka.

pub mod http;

use std::net::TcpListener;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;

use crate::analysis::Report;
use crate::render::prometheus;
use crate::words::printable;
use http::Response;

#[derive(Clone)]
struct Pages {
    metrics: Response,
    health: Response,
}

pub struct Exporter {
    pages: Arc<Mutex<Pages>>,
    last_good: Option<Timestamp>,
}

impl Exporter {
    /// Serves on threads, until the process ends.
    pub fn start(listener: TcpListener) -> Self {
        let pages = Arc::new(Mutex::new(pages(None, None)));
        let shared = pages.clone();
        http::serve(listener, move |path| {
            let pages = shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
            match path {
                "/metrics" => pages.metrics,
                "/healthz" => pages.health,
                _ => Response::text("404 Not Found", "laglens serves /metrics and /healthz"),
            }
        });
        Self { pages, last_good: None }
    }

    pub fn publish(&mut self, report: &Report) {
        self.last_good = report.is_complete().then_some(report.taken_at).or(self.last_good);
        let fresh = pages(Some(report), self.last_good);
        *self.pages.lock().unwrap_or_else(PoisonError::into_inner) = fresh;
    }
}

fn pages(report: Option<&Report>, last_good: Option<Timestamp>) -> Pages {
    let mut body = Vec::new();
    // Writing to memory cannot fail.
    let _ = prometheus::write(&mut body, report, last_good);
    let unwell = "503 Service Unavailable";
    // A partial look is healthy: to restart the exporter would not bring a broker back.
    let is_blank = |it: &Report| {
        it.groups.is_empty() && it.replicas.iter().flat_map(|it| &it.followers).all(|it| it.lag.is_none())
    };
    let health = match report.map(|report| report.problems.first().filter(|_| is_blank(report))) {
        None => Response::text(unwell, "the first look has not ended"),
        Some(Some(problem)) => Response::text(unwell, &printable(&problem.fault.message)),
        Some(None) => Response::text("200 OK", "ok"),
    };
    Pages { metrics: Response { status: "200 OK", body: body.into() }, health }
}
