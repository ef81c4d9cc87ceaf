//! The man page, made from the same definitions as `--help`.

use std::io::{self, Write};

use clap_mangen::Man;

use super::exit::Exit;
use super::output;

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens man | man -l -
  laglens man > ~/.local/share/man/man1/laglens.1")]
pub struct ManPage {}

pub fn man(cli: clap::Command) -> Exit {
    Exit::of(output::to_stdout(|out, _| page(out, cli)), &[])
}

/// One page, with a section for each command.
fn page(out: &mut impl Write, cli: clap::Command) -> io::Result<()> {
    let mut cli = cli.disable_help_subcommand(true).version(env!("CARGO_PKG_VERSION"));
    cli.build();
    let man = Man::new(cli.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    man.render_synopsis_section(out)?;
    verbatim(out, "OVERVIEW", &cli.render_long_help().to_string())?;
    for command in cli.get_subcommands_mut() {
        verbatim(out, &command.get_name().to_uppercase(), &command.render_help().to_string())?;
    }
    Ok(())
}

/// Help is laid out already, and filling it again would run its examples together.
fn verbatim(out: &mut impl Write, heading: &str, text: &str) -> io::Result<()> {
    writeln!(out, ".SH {heading}\n.nf")?;
    text.lines().try_for_each(|line| writeln!(out, "\\&{}", line.replace('\\', "\\e").replace('-', "\\-")))?;
    writeln!(out, ".fi")
}
