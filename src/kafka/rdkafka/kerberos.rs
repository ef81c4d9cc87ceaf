//! Kerberos tickets from a keytab.
//!
//! librdkafka would pass the principal through a shell, and overwrite the user's own ticket cache.
//! So we run `kinit` ourselves, into a cache that lasts as long as the process.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::ffi;
use crate::config::client::{ClientSettings, Kerberos, Sasl};
use crate::interrupt::Interrupt;
use crate::snapshot::{Fault, FaultKind};
use crate::subprocess::{self, Cleanup, Stream};

/// Tickets usually last for hours, and hardly ever less than ten minutes.
const RENEW_EVERY: SignedDuration = SignedDuration::from_mins(5);

pub struct KerberosTicket {
    keytab: String,
    principal: String,
    /// By the wall clock, which goes on while a laptop sleeps. `None` until there has been a ticket.
    due: Option<Timestamp>,
    _removal: Cleanup,
}

impl KerberosTicket {
    /// Chooses the ticket cache. `None` where there is no keytab, and so no ticket for us to get.
    pub fn prepare(client: &ClientSettings) -> Result<Option<Self>> {
        let Some(Sasl::Kerberos { credentials, .. }) = &client.sasl else { return Ok(None) };
        match credentials {
            Some(Kerberos::Keytab { path, principal }) => {
                let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
                let folder = tempfile::Builder::new().prefix("laglens-krb5-").permissions(private).tempdir();
                let folder = folder.context("cannot make a folder for the Kerberos ticket. Check TMPDIR")?;
                let mut cache = OsString::from("FILE:");
                cache.push(folder.path().join("cache"));
                ffi::use_ticket_cache(&cache);
                let _removal = Cleanup::start(r#"rm -rf -- "$1""#, folder.keep()).context("cannot run sh")?;
                Ok(Some(Self { keytab: path.clone(), principal: principal.clone(), due: None, _removal }))
            }
            Some(Kerberos::TicketCache(name)) => {
                ffi::use_ticket_cache(name.as_ref());
                Ok(None)
            }
            None => Ok(None),
        }
    }

    /// Fails only while there has never been a ticket, since the last one may still be valid.
    pub fn renew_if_due(&mut self, time_left: Duration, interrupt: &Interrupt) -> Result<(), Fault> {
        match self.due {
            Some(due) if Timestamp::now() < due => return Ok(()),
            Some(_) => _ = self.kinit(time_left / 3, interrupt),
            None => self.kinit(time_left, interrupt)?,
        }
        self.due = Some(Timestamp::now() + RENEW_EVERY);
        Ok(())
    }

    fn kinit(&self, timeout: Duration, interrupt: &Interrupt) -> Result<(), Fault> {
        let mut command = Command::new("kinit");
        command.args(["-k", "-t", &self.keytab, "--", &self.principal]);
        let (kind, message) = match subprocess::run(command, Stream::Stderr, timeout, || interrupt.is_raised()) {
            Ok(Some((status, _))) if status.success() => return Ok(()),
            Ok(Some((_, words))) => (
                FaultKind::Authentication,
                format!(
                    "no Kerberos ticket could be got with the keytab ({}). Check the principal, the keytab and krb5.conf.",
                    words.lines().next().unwrap_or("kinit failed")
                ),
            ),
            Ok(None) => (
                FaultKind::Timeout,
                "kinit did not end in time. Check that the KDC answers, or raise --timeout.".to_owned(),
            ),
            Err(cause) => (
                FaultKind::Authentication,
                format!("a keytab needs kinit, which cannot be run ({cause}). Install it (Debian: krb5-user)."),
            ),
        };
        Err(Fault::new(kind, message))
    }
}
