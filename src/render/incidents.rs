//! Incidents as text: in a line or two, or in full.

use std::io::{self, Write};

use super::Screen;
use crate::analysis::incidents::Incident;
use crate::words;

/// On a terminal, the names of an incident's groups take about this many characters at most.
const NAMES_WIDTH: usize = 220;

pub fn in_brief<'a>(
    out: &mut impl Write,
    screen: Screen,
    incidents: impl IntoIterator<Item = &'a Incident>,
) -> io::Result<()> {
    for incident in incidents {
        let (code, with_names) =
            (incident.kind.code(), format!("{} Groups: {}.", incident.summary, words::some_of(&incident.groups)));
        // Wrapping wastes part of each of the two lines.
        let fits = screen.width.is_none_or(|width| code.len() + words::width_of(&with_names) <= width * 7 / 4);
        let text = if fits && !incident.groups.is_empty() { &with_names } else { &incident.summary };
        screen.paragraph(out, code, Some(incident.severity.status()), text)?;
    }
    Ok(())
}

pub fn in_full(out: &mut impl Write, screen: Screen, incident: &Incident) -> io::Result<()> {
    let label = format!("{} ({})", incident.kind.code(), incident.severity.name());
    screen.paragraph(out, &label, Some(incident.severity.status()), &incident.summary)?;
    if !incident.groups.is_empty() {
        screen.item(out, "  Groups: ", &names(screen, incident))?;
    }
    incident.evidence.iter().try_for_each(|line| screen.item(out, "  - ", line))?;
    screen.item(out, "  Cause: ", &incident.cause)?;
    incident.next_steps.iter().try_for_each(|step| screen.item(out, "  Next:  ", step))
}

fn names(screen: Screen, incident: &Incident) -> String {
    let (mut shown, mut width) = (Vec::new(), 0);
    for name in &incident.groups {
        if screen.width.is_some() && width > NAMES_WIDTH {
            return format!("{} and {} more", shown.join(", "), incident.groups.len() - shown.len());
        }
        width += words::width_of(name) + 2;
        shown.push(&**name);
    }
    shown.join(", ")
}
