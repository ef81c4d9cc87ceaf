//! Holds the incidents against recordings of whole clusters. `Incidents.java` says what happens in them, and when.

use std::sync::LazyLock;

use super::recorded::{Application, Truth, unnamed};
use super::replayed::Access;
use crate::analysis::Report;
use crate::render::{Invocation, Screen, diagnosis};

static SHARED: LazyLock<Application> = LazyLock::new(|| Application::load("incidents", "incidents", &Truth::default()));
static BROKERS: LazyLock<Application> = LazyLock::new(|| Application::load("incidents", "brokers", &Truth::default()));

/// Gives the index of the first look from this second on.
fn at(run: &Application, second: i64) -> usize {
    let start = run.samples[0].0.taken_at;
    run.samples.partition_point(|(look, _)| look.taken_at.duration_since(start).as_secs() < second).min(run.seconds())
}

fn on_a_screen(report: &Report) -> String {
    let mut text = Vec::new();
    diagnosis::write(&mut text, Screen { width: Some(80), colour: false }, report, &Invocation::default()).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn peek() {
    let run = match &*std::env::var("A").unwrap() {
        "i" => &*SHARED,
        "b" => &*BROKERS,
        name => Box::leak(Box::new(Application::load(
            Box::leak(std::env::var("SET").unwrap_or("causes".into()).into_boxed_str()),
            name,
            &Truth::default(),
        ))),
    };
    for second in std::env::var("S").unwrap().split(',').map(|it| it.parse().unwrap()) {
        let report = match std::env::var("M").as_deref() {
            Ok("g") => run.once(at(run, second), unnamed(), Access::Whole),
            Ok("s") => {
                run.follow(
                    (0..=at(run, second))
                        .rev()
                        .step_by(if run.samples.len() > 100 { 15 } else { 3 })
                        .collect::<Vec<_>>()
                        .into_iter()
                        .rev(),
                    Access::Whole,
                )
                .pop_last()
                .unwrap()
                .1
            }
            Ok("b") => run.once(at(run, second), Default::default(), Access::Busy),
            _ => run.diagnose(at(run, second)),
        };
        println!("=== {second}");
        if std::env::var("F").is_ok() {
            for row in &report.groups[0].rows {
                println!(
                    "{} {:?} {:?} {:?} {}",
                    row.place(),
                    row.status,
                    row.rule(),
                    row.trend(),
                    format!("{:.1?}", row.facts())
                        .split(", ")
                        .filter(|it| !it.ends_with("false"))
                        .collect::<Vec<_>>()
                        .join(" ")
                );
            }
        } else if std::env::var("B").is_ok() {
            for it in &report.incidents {
                println!("{} {:?} {}", it.summary, it.severity, it.groups.join(" "));
            }
        } else {
            println!("{}", on_a_screen(&report));
        }
    }
}
