//! A burst is being worked off.

use super::evidence::{self, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Trend;
use crate::words::{duration, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| row.trend() == Some(Trend::Draining) && row.drain_seconds().is_some());
    let Some(seconds) = rows.iter().filter_map(|row| row.drain_seconds()).reduce(f64::max) else { return Vec::new() };
    let net: f64 = rows.iter().filter_map(|row| Some(row.backlog()? as f64 / row.drain_seconds()?)).sum();
    let summary =
        format!("A backlog on {} is being worked off, and will be gone in about {}.", places(&rows), duration(seconds));
    let finding = Finding::new(Code::Draining, Severity::Info, &rows, summary)
        .seen([evidence::waited(&rows), format!("Lag falls by {} a second, net of what is written.", rate(net))])
        .because("A burst of records, or a pause of the consumers, that is over.")
        .say("Nothing, if that is soon enough. To block until it is done:")
        .run("wait", &["--until-current", "--for", &format!("{}m", (seconds / 30.0).ceil().clamp(10.0, 1e6))]);
    vec![finding]
}
