//! What comes with an installed binary.

use crate::common::*;

const COMMANDS: [&str; 12] = [
    "groups",
    "describe",
    "diagnose",
    "history",
    "topic",
    "check",
    "wait",
    "watch",
    "serve",
    "reset-offsets",
    "completions",
    "man",
];

#[test]
fn the_version_names_librdkafka_and_its_features() {
    let run = laglens("--version").run().exits(0).says("librdkafka 2.");
    ["gzip", "snappy", "lz4", "zstd", "ssl", "sasl_scram", "sasl_oauthbearer"].into_iter().fold(run, Run::says);
}

#[test]
fn each_command_has_examples_and_a_section_of_the_man_page() {
    let page = laglens("man").run().exits(0).stdout;
    for command in COMMANDS {
        laglens(&format!("{command} --help")).run().exits(0).says(&format!("Examples:\n  laglens {command}"));
        assert!(page.contains(&format!(".SH {}\n", command.to_uppercase())), "{command}");
    }
}
