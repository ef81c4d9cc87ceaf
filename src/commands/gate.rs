//! What `check` and `wait` share.

use super::exit::Exit;
use super::options::Format;
use super::output;
use super::session::Session;
use crate::analysis::Report;
use crate::analysis::gate::{Counting, FailOn};
use crate::config::Scope;
use crate::render::{View, verdict};
use crate::snapshot::{Fault, FaultKind};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Uncommitted {
    /// Count their whole log as backlog
    Count,
    /// Leave them out
    Ignore,
}

pub fn counting(uncommitted: Uncommitted, scope: &Scope) -> Counting {
    Counting {
        ignore_uncommitted: uncommitted == Uncommitted::Ignore,
        named_groups: scope.named.clone(),
        named_topics: scope.topics.clone(),
        ..Counting::default()
    }
}

pub fn fail_on(text: &str) -> Result<FailOn, String> {
    let known = FailOn::all().find(|known| known.name().eq_ignore_ascii_case(text.trim()));
    known.ok_or_else(|| format!("use one of {}", FailOn::all().map(FailOn::name).collect::<Vec<_>>().join(", ")))
}

pub fn offsets(text: &str) -> Result<i64, &'static str> {
    text.trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|count| *count >= 0)
        .ok_or("write a whole number of offsets, 0 or more")
}

/// Prints a report that has been judged.
pub fn finish(mut report: Report, format: Format, session: &Session) -> Exit {
    let interrupted = session.interrupt.is_raised();
    if interrupted {
        report.problems.push(
            Fault::new(FaultKind::Interrupted, "a signal ended the run before its verdict. Run it again.").into(),
        );
    }
    let exit = match format {
        Format::Table => {
            let written = output::to_stdout(|out, screen| {
                output::incidents(out, screen, &report)?;
                verdict::write(out, screen, &report, &session.invocation)
            });
            output::remarks(&report);
            output::conclude_report(written, &report)
        }
        _ => output::show(&report, format, View::default(), &session.invocation),
    };
    if !interrupted && report.is_violated() { Exit::Failed } else { exit }
}
