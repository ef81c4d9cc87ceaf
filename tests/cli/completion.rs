//! Completion in real shells, and the names that laglens offers them.

use crate::common::*;
use crate::mock::dead_address;

const PROFILES: &str = "[profiles.prod]\n[profiles.'odd $(name)']\n[profiles.'eu:west']\n";

/// Gives the offers for a line in which `|` marks the cursor, or `None` if no name is due there.
fn offers(line: &str) -> Option<Vec<String>> {
    let (before, after) = line.split_once('|').unwrap();
    let run = laglens("__complete").arg(format!("laglens {before}")).arg(after).run();
    (run.code == Some(0)).then(|| run.stdout.lines().skip(1).map(str::to_owned).collect())
}

#[test]
fn each_place_gets_its_kind_of_name() {
    for (line, expected) in [
        ("describe --demo ord|", &["orders-service"][..]),
        ("diagnose bi| --demo", &["billing"]),
        ("--demo --describe --group bi|", &["billing"]),
        ("check --demo billing --exclude-group=em|", &["emails"]),
        ("topic --demo |", &["clicks", "orders", "payments"]),
        ("reset-offsets mirror --demo --topic p|", &["payments"]),
        ("groups --status critical,w|", &["critical,warning"]),
        ("describe --replay file |", &[]),
        (&format!("describe -b {} |", dead_address()), &[]),
    ] {
        let mut found = offers(line).unwrap();
        found.sort();
        assert_eq!(found, expected, "{line}");
    }
    for line in ["desc|", "describe --w|", "describe --limits |", "describe 'open|"] {
        assert_eq!(offers(line), None, "{line}");
    }
}

#[test]
fn each_shell_completes_names_as_text_and_still_completes_options() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("profiles"), PROFILES).unwrap();
    for (shell, set_up) in [
        ("bash --norc -i", "source <(laglens completions bash)"),
        ("zsh -f", "autoload compinit; compinit -uD; source <(laglens completions zsh)"),
        ("fish --no-config", "laglens completions fish | source"),
    ] {
        let started = paste("sh", &format!("exec {shell}")).env("LAGLENS_CONFIG", folder.path().join("profiles"));
        let terminal = Terminal::run(started.env("HOME", folder.path()), 200, 50);
        terminal.press(&format!("{set_up}; printf 'set%s\\n' up\r"));
        terminal.shows("setup");
        for (typed, completed) in [
            ("describe --demo ord", "describe --demo orders-service"),
            ("describe --demo --topic=pa", "--topic=payments"),
            ("groups --status critical,w", "warning"),
            ("groups --profile eu:", "west"),
            ("groups --profile od", r"odd\ \$\(name\)"),
            ("check --max-dr", "--max-drain-time"),
        ] {
            terminal.press(&format!("\x15laglens {typed}\t"));
            terminal.shows(completed);
        }
        terminal.press("\x15exit 0\r");
        terminal.exits(0);
    }
}
