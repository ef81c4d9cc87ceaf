//! The options that choose a cluster.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::output;
use crate::config::{self, Choice, MirrorChoice, Property, Scope, Settings, Sources, client, duration};
use crate::demo;
use crate::external::{Mirror, Readers, SparkJob};
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::render::Invocation;
use crate::sampling::Connected;
use crate::trace::Trace;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Brokers to start from, comma-separated [env: LAGLENS_BOOTSTRAP_SERVER] [default: localhost:9092]
    #[arg(short, long, value_name = "HOST:PORT", overrides_with = "bootstrap_server")]
    bootstrap_server: Option<String>,

    /// Reach an advertised HOST:PORT at another, as through ssh -L or kubectl port-forward; repeatable
    #[arg(long, value_name = "FROM=TO")]
    connect_to: Vec<String>,

    /// A properties file, as Kafka's tools or kcat take it
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,

    /// One client setting, in Java's or librdkafka's spelling; repeatable
    #[arg(short = 'X', long = "command-property", value_name = "KEY=VALUE")]
    property: Vec<String>,

    /// A profile of ~/.config/laglens/config.toml [env: LAGLENS_PROFILE]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// Read the profiles from this file [env: LAGLENS_CONFIG]
    #[arg(long, value_name = "FILE")]
    pub profile_file: Option<PathBuf>,

    /// Use no profile, not even the default one
    #[arg(long, conflicts_with = "profile")]
    no_profile: bool,

    /// A shell command that prints an OAUTHBEARER token [env: LAGLENS_TOKEN_COMMAND]
    #[arg(long, value_name = "COMMAND")]
    token_command: Option<String>,

    /// Use an embedded cluster with live traffic
    #[arg(long, conflicts_with_all = ["bootstrap_server", "connect_to", "command_config", "property", "profile", "token_command"])]
    pub demo: bool,

    /// Give up on the cluster after this long; a bare number is milliseconds [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_timeout)]
    pub timeout: Option<Duration>,

    /// Send every request through librdkafka, which is slower for many groups
    #[arg(long)]
    no_direct: bool,

    /// Show each step and its time on stderr
    #[arg(short, long)]
    pub verbose: bool,
}

impl Connection {
    /// Starts to connect. For the demo it also gives the scope its catalog.
    pub fn connect(&self, scope: &mut Scope, interrupt: &Interrupt) -> Result<(Connected, Invocation)> {
        let (settings, demo, choice) = self.settings()?;
        scope.catalog = demo.as_ref().map(|demo| demo.catalog.clone());
        ensure!(!self.demo || scope.external.is_empty(), "the demo has no Spark job and no mirror. Leave --demo out.");
        let mut external = Readers::default();
        for (name, location) in &scope.external.checkpoints {
            external.add(SparkJob::new(name.clone(), location, settings.trace, interrupt.clone())?);
        }
        let mut target_profile_file = None;
        if let Some((wanted, source)) = scope.external.mirror.as_ref().zip(choice.as_ref()) {
            let (target, target_choice) =
                self.mirror_target(wanted, &settings, source).context("the mirror's target")?;
            target_profile_file = target_choice.profile_file.filter(|_| source.profile_file.is_none());
            external.add(Mirror::new(Collector::new(target, interrupt.clone())?, wanted.clone()));
        }
        let cluster = Connected {
            collector: ManuallyDrop::new(Collector::new(settings, interrupt.clone())?),
            external,
            demo: demo.map(|demo| demo.past),
            limits_of_profile: choice.as_ref().and_then(|it| it.limits.clone()),
            idle_groups: BTreeMap::new(),
        };
        let mut invocation = self.invocation(choice);
        target_profile_file.iter().for_each(|path| invocation.add(&["--profile-file", &absolute(path)]));
        invocation.external = scope.external.clone();
        Ok((cluster, invocation))
    }

    /// The target gets none of the source's credentials, and the source none of the target's.
    fn mirror_target(
        &self,
        wanted: &MirrorChoice,
        source: &Settings,
        of_source: &Choice,
    ) -> Result<(Settings, Choice)> {
        ensure!(
            wanted.profile.is_none() || wanted.profile != of_source.profile || self.profile.is_some(),
            "its profile is also the default one, and so would serve the source too. Choose the source's with --profile, or add --no-profile."
        );
        let (mut target, choice) = config::resolve(Sources {
            bootstrap: wanted.addresses.clone(),
            profile: wanted.profile.clone(),
            profile_file: self.profile_file.clone(),
            no_profile: wanted.profile.is_none(),
            ignores_environment: true,
            no_direct: self.no_direct,
            trace: source.trace,
            ..Sources::default()
        })?;
        let uses_kerberos = |settings: &Settings| matches!(settings.client.sasl, Some(client::Sasl::Kerberos { .. }));
        ensure!(
            !uses_kerberos(source) || !uses_kerberos(&target),
            "a process has one Kerberos ticket, which both clusters would get. Use another login for one of them."
        );
        target.timeout = source.timeout;
        Ok((target, choice))
    }

    /// Starts the demo if that was chosen.
    fn settings(&self) -> Result<(Settings, Option<demo::Demo>, Option<Choice>)> {
        let trace = if self.verbose { Trace::to(output::step) } else { Trace::default() };
        if self.demo {
            let demo = demo::start().context("cannot start the demo cluster")?;
            return Ok((Settings::for_demo(demo.bootstrap.clone(), self.timeout, trace), Some(demo), None));
        }
        let properties = self.property.iter().map(|text| Property::from_flag(text)).collect::<Result<Vec<_>>>()?;
        let unused = properties.iter().filter(|property| !client::is_used(&property.key));
        let unused: Vec<_> = unused.map(|property| property.key.clone()).collect();
        let (settings, choice) = config::resolve(Sources {
            bootstrap: self.bootstrap_server.clone(),
            connect_to: self.connect_to.clone(),
            profile: self.profile.clone(),
            profile_file: self.profile_file.clone(),
            no_profile: self.no_profile,
            ignores_environment: false,
            no_direct: self.no_direct,
            command_config: self.command_config.clone(),
            properties,
            token_command: self.token_command.clone(),
            timeout: self.timeout,
            trace,
        })?;
        if !unused.is_empty() {
            output::note(&format!("-X {} is of no use here, and was passed over.", unused.join(", ")));
        }
        Ok((settings, None, Some(choice)))
    }

    /// Options that reach the same cluster from any shell and folder, for a suggested command. A
    /// shell variable stands for each secret. A replay makes no `choice`, and has only what was typed.
    pub fn invocation(&self, choice: Option<Choice>) -> Invocation {
        let mut invocation = Invocation::default();
        let uses_token_variable = choice.as_ref().is_some_and(|choice| choice.uses_token_variable);
        let (addresses, profile, profile_file) = match choice {
            Some(Choice { addresses, profile, profile_file, .. }) => (Some(addresses), profile, profile_file),
            None => (self.bootstrap_server.clone(), self.profile.clone(), self.profile_file.clone()),
        };
        (invocation.addresses, invocation.profile) = (addresses.clone(), profile.clone());
        // The default cluster may be another one, and must not be reset by a paste.
        if addresses.is_none() && profile.is_none() && !self.demo {
            invocation.add_variable("-b ", "bootstrap.server");
        }

        for (flag, value) in [
            ("-b", addresses),
            ("--command-config", self.command_config.as_deref().map(absolute)),
            ("--profile", profile),
            ("--profile-file", profile_file.as_deref().map(absolute)),
        ] {
            value.iter().for_each(|value| invocation.add(&[flag, value]));
        }
        self.connect_to.iter().for_each(|pair| invocation.add(&["--connect-to", pair]));
        for Property { key, value, .. } in self.property.iter().filter_map(|text| Property::from_flag(text).ok()) {
            match (client::is_used(&key), client::is_secret(&key)) {
                (true, true) => invocation.add_variable(&format!("-X {key}="), &key),
                (true, false) => invocation.add(&["-X", &format!("{key}={value}")]),
                (false, _) => {}
            }
        }
        // Any argument of the command could be a secret, but not the name of a program or a file.
        let is_path = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "/._-~".contains(c));
        match &self.token_command {
            Some(line) if is_path(line.strip_prefix("cat ").unwrap_or(line)) => {
                invocation.add(&["--token-command", line])
            }
            Some(_) => invocation.add_variable("--token-command ", "token.command"),
            None if uses_token_variable => invocation.add_variable("--token-command ", "laglens.token.command"),
            None => {}
        }
        for (flag, is_set) in
            [("--demo", self.demo), ("--no-profile", self.no_profile), ("--no-direct", self.no_direct)]
        {
            if is_set {
                invocation.add(&[flag]);
            }
        }
        invocation
    }
}

fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or(path.to_owned()).to_string_lossy().into_owned()
}
