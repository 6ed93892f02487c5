//! The flags that several subcommands share.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};

use super::values;
use crate::error::Error;
use crate::log::Reading;
use crate::log::discover::{Selection, Shard};
use crate::pipeline::Threads;
use crate::problem::shell_path;
use crate::rules::release::Release;
use crate::state::Brokers;
use crate::state::config::ServerConfig;
use crate::state::setup::Setup;
use crate::store::{Access, Keys, Store};
use crate::types::{Offset, OffsetRange};

/// The forms that a result can be printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Table,
    Json,
    Csv,
    Junit,
    Prometheus,
}

/// Which formats a command has besides text, table and JSON.
pub const PLAIN: u8 = 0;
/// The command also prints CSV.
pub const WITH_CSV: u8 = 1;
/// The command also prints JUnit's XML.
pub const WITH_JUNIT: u8 = 2;
/// The command also prints Prometheus's metrics.
pub const WITH_PROMETHEUS: u8 = 4;

fn formats(extra: u8) -> impl TypedValueParser<Value = Format> {
    let mut names = vec!["text", "table", "json"];
    for (bit, name) in [
        (WITH_CSV, "csv"),
        (WITH_JUNIT, "junit"),
        (WITH_PROMETHEUS, "prometheus"),
    ] {
        if extra & bit != 0 {
            names.push(name);
        }
    }
    PossibleValuesParser::new(names).try_map(|name| Format::from_str(&name, false))
}

// `--format` and `--json`. A doc comment on a group of flags would become the command's help.
#[derive(Args, Debug)]
pub struct Output<const EXTRA: u8 = PLAIN> {
    /// The form of the results
    #[arg(long, default_value = "text", value_parser = formats(EXTRA))]
    format: Format,
    /// Short for --format json: one object a line
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl<const EXTRA: u8> Output<EXTRA> {
    /// The format that was asked for.
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

const MOST_DEFAULT_THREADS: usize = 8;

// The flags that every command takes.
#[derive(Args, Debug)]
#[command(next_help_heading = "Reading")]
pub struct Global {
    /// Threads to use; the output is the same for any number [default: the cores, up to 8]
    #[arg(long, global = true, value_name = "N",
        value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Read .log files instead of mapping them
    #[arg(long, global = true)]
    no_mmap: bool,
    /// Read segments no faster than this, to spare a running broker's disk
    #[arg(long, global = true, value_name = "SIZE", value_parser = rate)]
    max_bytes_per_second: Option<u64>,
    /// Leave the page cache as it was found [default: while a broker holds the log directory]
    #[arg(long, global = true)]
    spare_cache: bool,
    /// Refuse a batch that decompresses to more than this
    #[arg(long, global = true, value_name = "SIZE", default_value = "256MiB",
        value_parser = values::size)]
    max_inflate_bytes: u64,
    /// A private key for encrypted tiered storage, in PEM or DER; may be repeated
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    remote_key: Vec<PathBuf>,
}

fn rate(text: &str) -> Result<u64, String> {
    let rate = values::size(text).map_err(|cause| cause.to_string())?;
    if rate > 0 {
        Ok(rate)
    } else {
        Err("it must be above 0".into())
    }
}

impl Global {
    /// Applies the flags that spare a running broker.
    pub fn set_pace(&self, store: &Store) {
        if let Some(rate) = self.max_bytes_per_second {
            store.pace().limit_to(rate);
        }
        if self.spare_cache {
            store.pace().spare_cache();
        }
    }

    /// How the files are to be read.
    pub fn reading(&self) -> Reading {
        let cores = || {
            std::thread::available_parallelism()
                .map_or(1, NonZeroUsize::get)
                .min(MOST_DEFAULT_THREADS)
        };
        Reading {
            store: Store::anywhere(
                if self.no_mmap {
                    Access::Read
                } else {
                    Access::Map
                },
                Keys::in_files(self.remote_key.clone()),
            ),
            threads: Threads::new(self.threads.map_or_else(cores, usize::from)),
            inflate_limit_bytes: usize::try_from(self.max_inflate_bytes).unwrap_or(usize::MAX),
        }
    }
}

// Which partitions are wanted.
#[derive(Args, Clone, Debug)]
pub struct Select {
    /// Only this topic; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    topic: Vec<String>,
    /// Only this partition number; may be repeated
    #[arg(long, value_name = "N", value_delimiter = ',')]
    partition: Vec<i32>,
    /// Only share I of N, counted from 0; the N shares are disjoint and hold every partition
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(number, count)| number.trim().parse().ok().zip(count.trim().parse().ok()));
    let shard = numbers
        .map(|(number, count)| Shard { number, count })
        .filter(|shard| shard.number < shard.count);
    shard.ok_or("a shard is I/N with I from 0 to N-1, such as 0/7")
}

impl Select {
    /// The partitions that the flags choose.
    pub fn selection(&self) -> Selection {
        Selection {
            topics: self.topic.clone(),
            partitions: self.partition.clone(),
            shard: self.shard,
            since: None,
        }
    }
}

// The paths to read, and what tells about their brokers.
#[derive(Args, Debug)]
pub struct Input {
    /// A segment, a partition, a log directory, a directory above those, or tiered storage; also in
    /// a tar file or at s3://
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub select: Select,
}

/// The flags that tell what a broker's data files do not hold.
#[derive(Args, Clone, Debug)]
pub struct SetupArgs {
    /// The broker's server.properties or its container's env file; repeat it for each node
    #[arg(id = "config", long = "config", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// Take the broker's settings from the KAFKA_ variables of kdump's own environment
    #[arg(long)]
    pub env: bool,
    /// The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]
    #[arg(long, value_name = "X.Y")]
    pub kafka_version: Option<Release>,
    /// ZooKeeper's dataDir, for topics, replicas and settings; repeat it for its dataLogDir
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub zookeeper_data: Vec<PathBuf>,
}

impl SetupArgs {
    /// Reads the files that the flags name.
    pub fn read(&self, reading: &Reading) -> crate::error::Result<Setup> {
        let mut configs = Vec::new();
        for path in &self.files {
            configs.push(ServerConfig::read(path, &reading.store)?);
        }
        if self.env {
            if configs.len() > 1 {
                let reason = "--env speaks of one node, so it takes at most one --config.";
                return Err(Error::Worded(reason.into()));
            }
            let mut variables = BTreeMap::new();
            for (name, value) in std::env::vars_os() {
                variables.insert(
                    name.to_string_lossy().into(),
                    value.to_string_lossy().into(),
                );
            }
            configs = vec![ServerConfig::of_environment(&variables, configs.pop())?];
        }
        Ok(Setup {
            configs: configs.into_iter().map(Arc::new).collect(),
            release: self.kafka_version,
            zookeeper_data: self.zookeeper_data.clone(),
        })
    }

    /// Each flag with its value, quoted, for a command that we suggest.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for path in &self.files {
            words.push(format!("--config {}", shell_path(path)));
        }
        if self.env {
            words.push("--env".into());
        }
        if let Some(release) = self.kafka_version {
            words.push(format!("--kafka-version {release}"));
        }
        for dir in &self.zookeeper_data {
            words.push(format!("--zookeeper-data {}", shell_path(dir)));
        }
        words
    }
}

/// The input of a command that can take whole brokers from their configurations.
#[derive(Args, Clone, Debug)]
pub struct BrokerInput {
    /// A segment, a partition, a log directory, a directory above those, or tiered storage; also in
    /// a tar file or at s3:// [default: the log directories of --config]
    #[arg(value_name = "PATH", required_unless_present_any = ["config", "env"],
        value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub config: SetupArgs,
    #[command(flatten)]
    pub select: Select,
}

impl BrokerInput {
    /// The brokers in the paths, with the partitions that were selected.
    pub fn brokers(&self, reading: &Reading) -> crate::error::Result<Brokers> {
        let setup = self.config.read(reading)?;
        let selection = self.select.selection();
        Ok(Brokers::load(&self.paths, &selection, &setup, reading))
    }
}

// Which offsets are wanted.
#[derive(Args, Debug)]
pub struct Offsets {
    /// The first offset wanted
    #[arg(long, value_name = "N")]
    from_offset: Option<Offset>,
    /// The last offset wanted, itself included
    #[arg(long, value_name = "N")]
    to_offset: Option<Offset>,
}

impl Offsets {
    /// The offsets that the flags choose.
    pub fn range(&self) -> anyhow::Result<OffsetRange> {
        OffsetRange::new(
            self.from_offset.unwrap_or(Offset::MIN),
            self.to_offset.unwrap_or(Offset::MAX),
        )
        .ok_or_else(|| anyhow::anyhow!("--from-offset is above --to-offset."))
    }
}
