//! Data to stdout, everything else to stderr.

use std::fs::File;
use std::io::{self, BufWriter, Stderr, Write};
use std::os::fd::AsFd;

use super::exit::{Exit, Written};
use super::options::Format;
use crate::analysis::diagnose::Severity;
use crate::analysis::{Note, Report};
use crate::render::{self, Invocation, Screen, View, messages};
use crate::snapshot::Problem;

pub type Stdout = BufWriter<File>;

pub fn to_stdout(write: impl FnOnce(&mut Stdout, Screen) -> io::Result<()>) -> Written {
    // The standard library's own writer would search all that is written for line ends.
    let written = io::stdout().as_fd().try_clone_to_owned().and_then(|stdout| {
        let mut out = BufWriter::with_capacity(64 * 1024, File::from(stdout));
        write(&mut out, Screen::of(io::stdout())).and_then(|()| out.flush())
    });
    match written {
        Ok(()) => Written::All,
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Written::ReaderLeft,
        Err(cause) => {
            error(&format!("cannot write the output: {cause}. Check where stdout leads."));
            Written::Failed
        }
    }
}

/// If stderr fails there is nowhere left to say so.
pub fn to_stderr(write: impl FnOnce(&mut Stderr, Screen) -> io::Result<()>) {
    let _ = write(&mut io::stderr(), Screen::of(io::stderr()));
}

pub fn error(text: &str) {
    to_stderr(|out, screen| messages::error(out, screen, text));
}

pub fn note(text: &str) {
    to_stderr(|out, screen| messages::note(out, screen, text));
}

pub fn step(elapsed: std::time::Duration, text: std::fmt::Arguments) {
    progress(&format!("[{:8.1} ms] {}", elapsed.as_secs_f64() * 1000.0, crate::words::printable(&text.to_string())));
}

pub fn progress(text: &str) {
    to_stderr(|out, _| writeln!(out, "{text}"));
}

/// Prints the problems, and gives the exit code that they and the writing amount to.
pub fn conclude(written: Written, problems: &[Problem]) -> Exit {
    to_stderr(|out, screen| messages::problems(out, screen, problems));
    Exit::of(written, problems)
}

pub fn show(report: &Report, format: Format, view: View, invocation: &Invocation) -> Exit {
    let written = to_stdout(|out, screen| match format {
        Format::Table => {
            incidents(out, screen, report)?;
            render::table::write(out, screen, report, view, invocation)
        }
        Format::Json => render::json::write(out, screen, report, view, invocation),
        Format::Csv => {
            incidents(out, Screen::default(), report)?;
            render::csv::write(out, report, view)
        }
        Format::Prometheus => render::prometheus::write(
            out,
            Some(report),
            report.is_complete().then_some(report.taken_at),
            Default::default(),
        ),
    });
    remarks(report);
    if format == Format::Table {
        to_stderr(|out, screen| messages::hints(out, screen, report, view, invocation));
    }
    conclude_report(written, report)
}

pub fn conclude_report(written: Written, report: &Report) -> Exit {
    if report.violations.is_none() {
        return conclude(written, &report.problems);
    }
    to_stderr(|out, screen| messages::problems_of_gate(out, screen, &report.problems));
    Exit::of(written, &report.problems)
}

/// Incidents stand above a table on a terminal. A pipe gets only the table, so they go to stderr.
pub fn incidents(out: &mut Stdout, screen: Screen, report: &Report) -> io::Result<()> {
    if screen.width.is_none() {
        to_stderr(|out, screen| render::incidents::in_brief(out, screen, &report.incidents));
        return Ok(());
    }
    render::incidents::in_brief(out, screen, &report.incidents)?;
    if report.incidents.is_empty() { Ok(()) } else { writeln!(out) }
}

pub fn remarks(report: &Report) {
    report.notes.iter().for_each(|it| note(&it.to_string()));
    if report.groups.is_empty() && report.is_complete() && !report.is_handpicked {
        note("the cluster has no consumer groups, or none that you may describe.");
    }
}

/// For a command that runs on: tells of incidents, problems and notes when they change, and not each time.
#[derive(Default)]
pub struct Changes {
    incidents: Vec<(String, Severity)>,
    problems: Vec<Problem>,
    problems_of_replicas: Vec<String>,
    notes: Vec<Note>,
}

impl Changes {
    pub fn tell(&mut self, report: &Report) {
        let told = std::mem::replace(
            &mut self.incidents,
            report.incidents.iter().map(|it| (it.id.clone(), it.severity)).collect(),
        );
        let news = report.incidents.iter().filter(|it| !told.contains(&(it.id.clone(), it.severity)));
        to_stderr(|out, screen| render::incidents::in_brief(out, screen, news));
        if report.problems != self.problems {
            to_stderr(|out, screen| messages::problems(out, screen, &report.problems));
            if report.is_complete() {
                note("everything is measured again.");
            }
            self.problems.clone_from(&report.problems);
        }
        let of_replicas = report.replicas.as_ref().map_or(Vec::new(), |it| messages::by_cause(&it.problems));
        of_replicas.iter().filter(|it| !self.problems_of_replicas.contains(it)).for_each(|it| error(it));
        self.problems_of_replicas = of_replicas;
        let news = report.notes.iter().filter(|it| !self.notes.iter().any(|told| it.repeats(told)));
        news.for_each(|it| note(&it.to_string()));
        self.notes.clone_from(&report.notes);
    }
}
