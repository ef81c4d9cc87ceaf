//! What a terminal receives.

use crate::common::*;

fn is_coloured(screen: &vt100::Screen) -> bool {
    let (rows, cols) = screen.size();
    (0..rows.get())
        .any(|row| (0..cols.get()).any(|col| screen.cell(row, col).unwrap().fgcolor() != vt100::Color::Default))
}

#[test]
fn tables_fit_and_only_commands_run_over() {
    for width in [80, 120] {
        let screen = Terminal::run(laglens("describe --demo --window 1s"), width, 100).exits(0);
        let text = screen.contents();
        assert!(text.contains("frozen,stale") && text.contains(" 90000 "), "{text}");
        assert!(text.lines().all(|line| line.chars().count() <= width.into() || line.starts_with("  $ ")), "{text}");
        assert!(is_coloured(&screen));
    }
}

#[test]
fn no_color_is_obeyed() {
    assert!(!is_coloured(&Terminal::run(laglens("describe --demo").env("NO_COLOR", "1"), 100, 100).exits(0)));
}

#[test]
fn ctrl_c_clears_the_progress_bar() {
    let terminal = Terminal::run(laglens("describe --demo billing --window 1h"), 100, 30);
    terminal.shows("Ctrl-C ends it early");
    terminal.resize(80, 24);
    terminal.press("\x03");
    assert!(terminal.exits(0).contents().contains("billing: "));
}

#[test]
fn a_small_screen_gives_each_groups_status_cause_and_age() {
    let terminal = Terminal::run(laglens("watch --demo --window 2s --interval 500ms"), 80, 24);
    terminal.shows("critical stuck-partition");
    terminal.shows("warning under-capacity");
    let text = terminal.screen().contents();
    let line = text.lines().find(|line| line.starts_with("orders-service")).unwrap();
    assert!(line.contains(" 6m"), "{text}");
}

#[test]
fn long_names_and_numbers_fit_80_columns_whole() {
    const GROUP: &str = "payments-reconciliation-service-eu-west-1-production-v2";
    const TOPIC: &str = "com.example.payments.settlement.events.enriched.v12";
    let samples = (0..200).step_by(5).map(|second| (second, 123_456_789_012, 987_654_321_098 + 1000 * second));
    let file = tempfile::NamedTempFile::new().unwrap();
    let recording = crate::history::recording(samples);
    std::fs::write(&file, recording.replace(r#""g""#, &format!("{GROUP:?}")).replace(r#""t""#, &format!("{TOPIC:?}")))
        .unwrap();
    let replayed = ["groups", "describe", "describe --by-topic", "describe --state", "diagnose", "history"];
    let replayed = replayed.map(|line| (laglens(line).arg("--replay").arg(file.path()), GROUP));
    let demo = [
        ("groups --since 1h", "orders-service"),
        ("describe --members", "orders-service"),
        ("topic orders --at 1m", "orders-service"),
        ("reset-offsets mirror --all-topics --to-earliest", "mirror"),
        ("delete-group mirror", "mirror"),
    ];
    for (command, name) in replayed.into_iter().chain(demo.map(|(line, name)| (laglens(line).arg("--demo"), name))) {
        let text = Terminal::run(command, 80, 100).exits(0).contents();
        let is_command = |line: &str| line.trim_start().starts_with("$ ");
        assert!(text.lines().all(|line| line.chars().count() <= 80 || is_command(line)), "{text}");
        // Only a member's id may be shortened: clients end it with a random part that nobody types.
        let mut shortened = text.split_whitespace().filter(|word| word.contains('…'));
        assert!(text.contains(name) && shortened.all(|word| word.ends_with("-demo")), "{text}");
    }
}
