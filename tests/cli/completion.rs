//! The names that laglens offers to a shell.

use crate::common::*;
use crate::mock::dead_address;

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
fn bash_completes_a_flag() {
    let line = "source <(laglens completions bash); COMP_WORDS=(laglens check --max-dr); COMP_CWORD=2; \
                _laglens laglens --max-dr check; echo \"${COMPREPLY[@]}\"";
    paste("bash", line).run().exits(0).says("--max-drain-time");
}
