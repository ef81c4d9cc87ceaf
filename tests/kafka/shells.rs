//! Completion in real shells. It needs no broker, but more shells than `cargo test` may ask for.

use crate::common::*;

const PROFILES: &str = "[profiles.prod]\n[profiles.'odd $(name)']\n[profiles.'eu:west']\n";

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
