//! `kdump dump`: its flags, which are kafka-dump-log's and some more.

mod files;

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::args::{Format, Offsets, Output, Select};
use super::decoding::{DecodingFlags, tell_framed, tell_undecoded};
use super::session::Session;
use super::{Run, values};
use crate::decode::{Decoding, Encoding, Lens};
use crate::internal_topics::InternalTopic;
use crate::query::schemas::Framed;
use crate::render::decoder::Decoder;
use crate::render::kafka::{Contents, DecoderClass};
use crate::types::TopicPartition;

const STRING_DECODER: &str = "org.apache.kafka.tools.api.StringDecoder";

/// Print what is physically in segments, indexes and snapshots, as kafka-dump-log does
#[derive(Args)]
#[command(
    infer_long_args = true,
    args_override_self = true,
    version,
    after_help = "\
Examples:
  kdump dump --files 00000000000000000000.log --print-data-log
  kdump dump orders-0 --from-offset 1000 --to-offset 1010 --print-data-log --json
  kdump dump --files 00000000000000000000.log --offsets-decoder
  zcat segment.log.gz | kdump dump -"
)]
pub struct Dump {
    /// A file, a partition, a log directory, a directory above those, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "files", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// The same, separated by commas
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_hint = ValueHint::FilePath)]
    #[arg(value_parser = clap::builder::OsStringValueParser::new())]
    files: Vec<std::ffi::OsString>,
    /// Print each record with its key and value; every decoder flag implies it
    #[arg(long)]
    print_data_log: bool,
    /// Print each record. Text leaves out its key and value; JSON and tables have them
    #[arg(long)]
    deep_iteration: bool,
    /// In text, leave out each record's offset, time and sizes, and control records
    #[arg(long)]
    skip_record_metadata: bool,
    /// Only the batches within this many bytes from a file's start
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_bytes: Option<u64>,
    /// Taken for compatibility: a batch of any size is read
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_message_size: Option<u64>,
    /// Check an index against its log without printing its entries
    #[arg(long)]
    verify_index_only: bool,
    /// Check only an index's length and order, without printing its entries
    #[arg(long)]
    index_sanity_check: bool,
    #[command(flatten)]
    offsets: Offsets,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    decoders: Decoders,
    #[command(flatten)]
    decoding: DecodingFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Decoders")]
struct Decoders {
    /// Kafka's StringDecoder, DefaultDecoder, IntegerDecoder or LongDecoder, by its full name
    // The aliases are the short forms that Kafka takes, and that --key-as would make ambiguous.
    #[arg(long, aliases = ["k", "ke", "key"], conflicts_with = "key_as")]
    #[arg(value_name = "CLASS", num_args = 0..=1, default_missing_value = STRING_DECODER)]
    key_decoder_class: Option<DecoderClass>,
    /// The same, for values
    #[arg(long, aliases = ["va", "val", "valu", "value"], conflicts_with = "value_as")]
    #[arg(value_name = "CLASS", num_args = 0..=1, default_missing_value = STRING_DECODER)]
    value_decoder_class: Option<DecoderClass>,
    /// Decode the records of __consumer_offsets
    #[arg(long)]
    offsets_decoder: bool,
    /// Decode the records of __transaction_state
    #[arg(long)]
    transaction_log_decoder: bool,
    /// Decode the records of __cluster_metadata
    #[arg(long)]
    cluster_metadata_decoder: bool,
    /// Decode the records of __remote_log_metadata
    #[arg(long)]
    remote_log_metadata_decoder: bool,
    /// Decode the records of __share_group_state
    #[arg(long)]
    share_group_state_decoder: bool,
    /// In JSON and tables, do not choose a decoder from the partition's name
    #[arg(long)]
    no_decode: bool,
}

impl Decoders {
    /// Of several flags the first in this order wins, as in Kafka.
    fn internal(&self) -> Option<InternalTopic> {
        let flags = [
            (self.offsets_decoder, InternalTopic::ConsumerOffsets),
            (
                self.transaction_log_decoder,
                InternalTopic::TransactionState,
            ),
            (
                self.cluster_metadata_decoder,
                InternalTopic::ClusterMetadata,
            ),
            (
                self.remote_log_metadata_decoder,
                InternalTopic::RemoteLogMetadata,
            ),
            (
                self.share_group_state_decoder,
                InternalTopic::ShareGroupState,
            ),
        ];
        let chosen = flags.into_iter().find(|(is_set, _)| *is_set);
        chosen.map(|(_, topic)| topic)
    }

    fn is_chosen(&self) -> bool {
        self.internal().is_some()
            || self
                .key_decoder_class
                .or(self.value_decoder_class)
                .is_some()
    }

    fn for_text(&self) -> Contents {
        let classes = Contents::Classes {
            key: self.key_decoder_class.unwrap_or_default(),
            value: self.value_decoder_class.unwrap_or_default(),
        };
        self.internal().map_or(classes, Contents::Internal)
    }

    /// A class stands for the encoding that prints the same.
    fn apply_classes(&self, decodings: &mut [Decoding; 2]) {
        for (decoding, class) in decodings
            .iter_mut()
            .zip([self.key_decoder_class, self.value_decoder_class])
        {
            *decoding = Decoding::Plain(match class {
                Some(DecoderClass::Bytes) => Encoding::Hex,
                Some(DecoderClass::Integer) => Encoding::Int32,
                Some(DecoderClass::Long) => Encoding::Int64,
                Some(DecoderClass::String) | None => continue,
            });
        }
    }
}

impl Dump {
    /// The decoder of JSON and tables.
    fn decoder<'a>(
        &self,
        decodings: &'a [Decoding; 2],
        name: Option<&'a TopicPartition>,
        is_kraft_snapshot: bool,
    ) -> Decoder<'a> {
        let topic = name.map(|name| name.topic.as_str());
        if let Some(chosen) = self.decoders.internal() {
            return Decoder::Internal(chosen);
        }
        if !self.decoders.no_decode && !self.decoders.is_chosen() {
            if let Some(by_name) = self.decoding.internal(topic) {
                return Decoder::Internal(by_name);
            }
            if is_kraft_snapshot {
                return Decoder::Internal(InternalTopic::ClusterMetadata);
            }
        }
        Decoder::Plain(Lens::both(decodings, topic))
    }
}

impl Run for Dump {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        session.problems_are_results = true;
        let store = session.reading.store.clone();
        let offsets = self.offsets.range()?;
        let is_text = session.format == Format::Text;
        anyhow::ensure!(
            !is_text || !self.decoding.is_any_chosen(),
            "--key-as and --value-as need --json or --format table, because the text is that of \
             kafka-dump-log."
        );
        // `ls | tr '\n' ,` leaves a comma at the end.
        let listed = self
            .files
            .iter()
            .filter(|file| !file.is_empty())
            .map(PathBuf::from);
        let paths: Vec<_> = listed.chain(self.paths.iter().cloned()).collect();
        anyhow::ensure!(!paths.is_empty(), "--files names no file.");
        let mut decodings = self.decoding.load(&paths, session)?;
        self.decoders.apply_classes(&mut decodings);
        let framed = &Framed::default();
        let mut dumper = files::Dumper {
            flags: self,
            offsets,
            decodings: &decodings,
            framed,
            undecoded: Default::default(),
            session,
        };
        for run in paths.chunk_by(|a, b| store.is_dir(a) && store.is_dir(b)) {
            dumper.dump(run)?;
        }
        dumper.session.flush()?;
        tell_undecoded(&dumper.undecoded, dumper.session);
        tell_framed(
            framed,
            &self.decoding,
            if is_text { "--json " } else { "" },
            session,
        );
        Ok(())
    }
}
