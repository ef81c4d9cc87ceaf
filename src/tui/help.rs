//! The keys.

use ratatui::widgets::Paragraph;

pub const HINT: &str = "↑↓ move  Enter open  Esc back  f findings  s sort  / filter  p pause  ? help  q quit";

pub fn panel() -> Paragraph<'static> {
    Paragraph::new(
        "
  ↑ ↓  k j        Move; also PgUp, PgDn, Home and End
  Enter  →  l     Open a group's partitions
  Esc  ←  h       Clear the filter, or go back
  f               Read the group's findings in full
  s               Sort by status, lag, age or name
  /               Filter by name, status, finding, flag, owner or host
  p  Space        Pause the screen
  ?               This help; any key closes it
  q  Ctrl-C       Quit

  IN/S and OUT/S are offsets written and committed in a second.
  DRAIN is the time until the backlog is gone. - is unknown.",
    )
}
