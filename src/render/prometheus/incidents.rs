//! The series of incidents.

use std::io::{self, Write};

use super::{family, label};
use crate::analysis::Report;
use crate::analysis::incidents::{Incident, Kind};

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let names = |it: &Incident| format!("{},{}", label("incident", &it.id), label("code", it.kind.code()));
    let all = report.incidents.iter().map(|it| {
        let subject = match &it.kind {
            Kind::BrokerFault { broker } => label("broker", &broker.to_string()),
            Kind::TrafficSurge { topic } => label("topic", topic),
            Kind::StoppedTogether { host } => label("host", host.as_deref().unwrap_or_default()),
        };
        (format!("{},{},{subject}", names(it), label("severity", it.severity.name())), 1)
    });
    family(out, "laglens_incident", "1 for each cause that groups share.", all)?;
    let groups = report
        .groups
        .iter()
        .filter_map(|group| Some((format!("{},{}", super::of(group), names(report.incident_of(group)?)), 1)));
    family(out, "laglens_group_incident", "1 for each group that is in an incident.", groups)
}
