//! `kdump dump`: its flags, which are kafka-dump-log's and some more.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use crate::cli::args::{Offsets, Output, Select};
use crate::cli::decoding::DecodingFlags;
use crate::cli::values;
use crate::decode::{Decoding, Encoding, Lens};
use crate::internal_topics::InternalTopic;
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
    pub(super) paths: Vec<PathBuf>,
    /// The same, separated by commas
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_hint = ValueHint::FilePath)]
    #[arg(value_parser = clap::builder::OsStringValueParser::new())]
    pub(super) files: Vec<std::ffi::OsString>,
    /// Print each record with its key and value; every decoder flag implies it
    #[arg(long)]
    pub(super) print_data_log: bool,
    /// Print each record. Text leaves out its key and value; JSON and tables have them
    #[arg(long)]
    pub(super) deep_iteration: bool,
    /// In text, leave out each record's offset, time and sizes, and control records
    #[arg(long)]
    pub(super) skip_record_metadata: bool,
    /// Only the batches within this many bytes from a file's start
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub(super) max_bytes: Option<u64>,
    /// Taken for compatibility: a batch of any size is read
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_message_size: Option<u64>,
    /// Check an index against its log without printing its entries
    #[arg(long)]
    pub(super) verify_index_only: bool,
    /// Check only an index's length and order, without printing its entries
    #[arg(long)]
    pub(super) index_sanity_check: bool,
    #[command(flatten)]
    pub(super) offsets: Offsets,
    #[command(flatten)]
    pub(super) select: Select,
    #[command(flatten)]
    pub(super) output: Output,
    #[command(flatten)]
    pub(super) decoders: Decoders,
    #[command(flatten)]
    pub(super) decoding: DecodingFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Decoders")]
pub(super) struct Decoders {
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

    pub(super) fn is_chosen(&self) -> bool {
        self.internal().is_some()
            || self
                .key_decoder_class
                .or(self.value_decoder_class)
                .is_some()
    }

    pub(super) fn for_text(&self) -> Contents {
        let classes = Contents::Classes {
            key: self.key_decoder_class.unwrap_or_default(),
            value: self.value_decoder_class.unwrap_or_default(),
        };
        self.internal().map_or(classes, Contents::Internal)
    }

    /// A class stands for the encoding that prints the same.
    pub(super) fn apply_classes(&self, decodings: &mut [Decoding; 2]) {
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
    pub(super) fn decoder<'a>(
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
