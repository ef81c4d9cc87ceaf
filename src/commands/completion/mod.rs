//! Shell completion. clap writes the part for commands and options. For names, that script calls laglens itself.

mod names;

use std::io::Write;

use clap_complete::Shell;

use super::exit::Exit;
use super::output;

pub use names::{COMMAND, answer};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens completions bash > ~/.local/share/bash-completion/completions/laglens
  laglens completions fish > ~/.config/fish/completions/laglens.fish

In bash, zsh and fish it also offers profiles, statuses, and the cluster's groups and topics.")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, mut cli: clap::Command) -> Exit {
    let mut generated = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "laglens", &mut generated);
    let generated = String::from_utf8_lossy(&generated);
    let wrapped = |wrapper: &str| generated.replacen("_laglens() {", &format!("{wrapper}\n_laglens_options() {{"), 1);
    let script = match args.shell {
        Shell::Bash => wrapped(include_str!("names.bash")),
        Shell::Zsh => wrapped(include_str!("names.zsh")),
        Shell::Fish => format!("{generated}\n{}", include_str!("names.fish")),
        _ => generated.to_string(),
    };
    Exit::of(output::to_stdout(|out, _| out.write_all(script.as_bytes())), &[])
}
