//! What the targets in `fuzz/` call. Each function takes any bytes, and panics only on a bug.

use std::ops::ControlFlow;
use std::path::Path;

use crate::append::input::json;
use crate::cluster::digest::Digest;
use crate::cluster::node::Node;
use crate::cluster::verdict::judge_clusters;
use crate::codec::{Codec, HeaderChecksum};
use crate::decode::registry::{Registry, Replay};
use crate::decode::{Decoding, Encoding, Lens, Schema, SchemaFile, Side};
use crate::facts::lone_index::{Checkable, LoneIndex};
use crate::format::batch::{HEADER_BYTES, Header, MAGIC_AT};
use crate::format::builder::BatchBuilder;
use crate::format::crc::Crc;
use crate::format::index::{AbortedTransaction, OffsetEntry, TimeEntry};
use crate::format::names::{DirName, FileKind, FileName};
use crate::format::payload::Payload;
use crate::format::record::{Content, Headers, Record, RecordHeader};
use crate::format::{checkpoint, meta, producer_snapshot};
use crate::hosts::frame::{Frame, read_greeting};
use crate::internal_topics::InternalTopic;
use crate::internal_topics::view::{groups, metadata, remote, transactions};
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::remote::manifest::Manifest;
use crate::log::scan::{Batch, Cursor, Depth};
use crate::log::{Reading, parallel};
use crate::pipeline::Threads;
use crate::query::dump::Dump;
use crate::query::export::{Extras, Table};
use crate::query::layout::{Layout, Shown};
use crate::query::lookup::{Target, lookup};
use crate::query::rows::{RowLayout, Rows};
use crate::render::Report;
use crate::render::decoder::Decoder;
use crate::render::export::csv::Csv;
use crate::render::export::parquet::Parquet;
use crate::render::kafka::{self, Contents, DecoderClass, KafkaLayout};
use crate::render::record_json::JsonLayout;
use crate::render::record_table::TableLayout;
use crate::state::cluster::Cluster;
use crate::state::config::ServerConfig;
use crate::state::znodes::Zookeeper;
use crate::store::{BadChunks, Source, Store};
use crate::types::{NodeId, Offset, OffsetRange, Position, Timestamp};

fn reading() -> Reading {
    Reading {
        store: Store::in_memory::<&str>([]),
        threads: Threads::new(1),
        inflate_limit_bytes: 256 << 10,
    }
}

fn log_of(bytes: Vec<u8>) -> LogFile<'static> {
    LogFile::new(Source::from_bytes(Path::new("fuzz.log"), bytes), &reading())
}

/// Gives each entry the CRC that it needs, which a fuzzer would never find.
fn reseal(mut rest: &mut [u8]) {
    while let Some(header) = Header::parse(rest).filter(Header::has_possible_length)
        && let Some(entry) = rest.split_off_mut(..header.size() as usize)
    {
        let (crc, from) = header.checksum();
        let value = crc.of(&entry[from..]);
        entry[header.checksum_field()].copy_from_slice(&value.to_be_bytes());
    }
}

fn dumped(log: &LogFile, layout: impl Layout) -> Vec<u8> {
    let (dump, mut out) = (
        Dump {
            layout,
            with_records: true,
            offsets: OffsetRange::ALL,
            byte_limit: None,
        },
        Vec::new(),
    );
    let scanned = parallel::scan(log, Cursor::default(), Depth::Checksums, &dump, |part| {
        out.extend_from_slice(&part.bytes);
        Ok(ControlFlow::Continue(()))
    });
    scanned.map(|()| out).unwrap()
}

fn assert_json_lines(bytes: &[u8]) {
    for line in str::from_utf8(bytes).unwrap().lines() {
        serde_json::from_str::<&serde_json::value::RawValue>(line).expect(line);
    }
}

fn text_layout(contents: Contents) -> KafkaLayout {
    KafkaLayout {
        file_name: "fuzz.log".into(),
        contents,
        record_metadata: true,
        for_terminal: false,
    }
}

fn dump_every_way(log: &LogFile) {
    let decodings = [Encoding::Int32, Encoding::Json].map(Decoding::Plain);
    let decoder = Decoder::Plain(Lens::both(&decodings, None));
    let text = dumped(
        log,
        text_layout(Contents::Classes {
            key: DecoderClass::Long,
            value: DecoderClass::String,
        }),
    );
    str::from_utf8(&text).unwrap();
    assert_json_lines(&dumped(log, JsonLayout::new(None, log.path(), decoder)));
    dumped(
        log,
        TableLayout {
            partition: "-".into(),
            decoder: Some(decoder),
        },
    );
}

/// Batches and the scanner: every byte of a file belongs to exactly one batch or one damage.
pub fn segment(data: &[u8]) {
    let mut sealed = data.to_vec();
    reseal(&mut sealed);
    for log in [log_of(data.into()), log_of(sealed)] {
        for depth in [Depth::Headers, Depth::Checksums] {
            let mut reached = Position::START;
            let scanned = log.scan(Cursor::default(), depth, |scanner| {
                while let Some(entry) = scanner.next_entry()? {
                    let skipped = entry
                        .skipped()
                        .map(|skipped| (skipped.problem(&log).position.unwrap(), skipped.end));
                    let (start, end) = entry
                        .batch()
                        .map(|batch| (batch.position, batch.end()))
                        .or(skipped)
                        .unwrap();
                    assert!(start == reached && end > start);
                    reached = end;
                }
                Ok(reached)
            });
            assert_eq!(scanned.unwrap(), log.end());
        }
        dump_every_way(&log);
    }
}

/// Any bytes as the inner messages of a wrapper of magic 0 and of magic 1.
pub fn legacy(data: &[u8]) {
    for magic in [0, 1] {
        let mut value = Vec::new();
        Codec::Snappy.compress(data, HeaderChecksum::Standard, &mut value);
        let mut wrapper = [
            &1000_i64.to_be_bytes()[..],
            &[0; 8],
            &[magic, Codec::Snappy as u8],
        ]
        .concat();
        wrapper.extend(&[7; 8][..8 * usize::from(magic)]);
        wrapper.extend(
            [
                &(-1_i32).to_be_bytes()[..],
                &(value.len() as u32).to_be_bytes(),
                &value,
            ]
            .concat(),
        );
        let length = wrapper.len() as u32 - 12;
        wrapper[8..MAGIC_AT - 4].copy_from_slice(&length.to_be_bytes());
        reseal(&mut wrapper);
        dump_every_way(&log_of(wrapper));
    }
}

/// The codecs' framings: nothing inflates past the limit, and what we compress reads back.
pub fn codec(data: &[u8]) {
    let (reading, mut packed) = (reading(), Vec::new());
    let mut inflater = reading.inflater();
    for codec in &Codec::ALL[1..] {
        for checksum in [HeaderChecksum::Standard, HeaderChecksum::Magic0] {
            let len = inflater
                .inflate(*codec, checksum, data)
                .map_or(0, |plain| plain.bytes.len());
            assert!(len <= reading.inflate_limit_bytes);
        }
    }
    let codec = Codec::ALL[data.len() % Codec::ALL.len()];
    codec.compress(data, HeaderChecksum::Standard, &mut packed);
    assert_eq!(
        inflater
            .inflate(codec, HeaderChecksum::Standard, &packed)
            .unwrap()
            .bytes,
        data
    );
}

/// Any bytes as each index of an intact segment: a lookup by offset still equals a scan.
pub fn index(data: &[u8]) {
    const BASE: Offset = Offset(1256);
    let log = include_bytes!("../fixtures/kraft/accounts-0/00000000000000001256.log");
    fn check<E: Checkable>(partition: &Partition) {
        for index in LoneIndex::<E>::all_of(partition) {
            index.unwrap().truth(&reading()).unwrap();
        }
    }
    let files = FileKind::INDEXES
        .map(|kind| (kind, data))
        .into_iter()
        .chain([(FileKind::Log, &log[..])]);
    let store = Store::in_memory(
        files.map(|(kind, bytes)| (Path::new("t-0").join(kind.file_name(BASE)), bytes.to_vec())),
    );
    let partition =
        Partition::read(Path::new("t-0"), None, &Reading { store, ..reading() }).unwrap();
    check::<OffsetEntry>(&partition);
    check::<TimeEntry>(&partition);
    check::<AbortedTransaction>(&partition);
    let find = |target, use_indexes| {
        lookup(&partition, target, use_indexes, &reading())
            .unwrap()
            .offset
    };
    let target = Target::Offset(BASE + i64::from(data.last().copied().unwrap_or(0)));
    assert_eq!(find(target, true), find(target, false));
    find(Target::MaxTime, true);
}

/// A producer snapshot, given its CRC: what parses, encodes and parses to the same.
pub fn producers(data: &[u8]) {
    let _ = producer_snapshot::parse(data);
    let mut sealed = data.to_vec();
    if let Some((head, body)) = sealed.split_at_mut_checked(6) {
        head[2..].copy_from_slice(&Crc::Castagnoli.of(body).to_be_bytes());
    }
    let Ok(states) = producer_snapshot::parse(&sealed) else {
        return;
    };
    let again = producer_snapshot::parse(&producer_snapshot::encode(&states)).unwrap();
    assert!(
        states
            .iter()
            .map(kafka::producer)
            .eq(again.iter().map(kafka::producer))
    );
}

/// Checkpoints, the meta files, and the names of files and directories.
pub fn text_files(data: &[u8]) {
    let text = &String::from_utf8_lossy(data);
    let _ = (
        checkpoint::parse_offsets(text),
        meta::MetaProperties::parse(data),
        meta::check_quorum_state(text),
    );
    if let Ok(entries) = checkpoint::parse_epochs(text) {
        assert_eq!(
            checkpoint::parse_epochs(&checkpoint::encode_epochs(&entries)).ok(),
            Some(entries)
        );
    }
    if let Ok(id) = meta::parse_partition_metadata(text) {
        assert_eq!(
            meta::parse_partition_metadata(&meta::encode_partition_metadata(id)).ok(),
            Some(id)
        );
    }
    if let Ok(config) = ServerConfig::parse(Path::new("fuzz.env"), data) {
        let _ = (
            config.log_dirs(),
            config.static_voters(),
            config.zookeeper_root(),
        );
    }
    let name = FileName::parse(text);
    let _ = (
        name.any_offset(),
        name.tiered_offset(),
        name.offset_to_kafka(),
        name.snapshot_id(),
        name.stops_broker(),
    );
    let _ = (DirName::parse(text), DirName::parse_tiered(text));
}

/// A byte for the key's length, the key and the value, through each internal topic's decoder.
pub fn internal_record(data: &[u8]) {
    use InternalTopic::*;
    let Some((key, value)) = data
        .split_first()
        .and_then(|(len, rest)| rest.split_at_checked((*len).into()))
    else {
        return;
    };
    let record = Record {
        offset: Offset(0),
        timestamp: Timestamp(0),
        sequence: 0,
        key: Some(key),
        value: Some(value),
        headers: Headers::NONE,
        crc: None,
    };
    let log = &log_of(vec![0; HEADER_BYTES]);
    let batch = &Batch {
        position: Position::START,
        header: Header::BLANK,
    };
    let shown = Shown::stored(log, batch, true);
    for topic in [
        ConsumerOffsets,
        TransactionState,
        ShareGroupState,
        ClusterMetadata,
        RemoteLogMetadata,
    ] {
        view(topic, key, value);
        let (mut text, mut json, decoder) = (Vec::new(), Vec::new(), Decoder::Internal(topic));
        let _ = text_layout(Contents::Internal(topic)).record(&mut text, shown, &record);
        let _ = TableLayout {
            partition: "-".into(),
            decoder: Some(decoder),
        }
        .record(&mut text, shown, &record);
        let _ = JsonLayout::new(None, log.path(), decoder).record(&mut json, shown, &record);
        str::from_utf8(&text).unwrap();
        assert_json_lines(&json);
    }
}

/// The writer's JSON lines: a record that parses is read back from its batch with the same bytes.
pub fn writer_input(data: &[u8]) {
    fn plain<'a>(bytes: &'a Option<json::Bytes>) -> Option<&'a [u8]> {
        bytes.as_ref().map(|bytes| &*bytes.0)
    }
    let mut inflater = reading().inflater();
    for line in data.split(|byte| *byte == b'\n') {
        let Ok(json::Line::Record(line)) = json::parse(line) else {
            continue;
        };
        let headers = line.headers.iter().flatten();
        let headers: Vec<_> = headers
            .map(|header| RecordHeader {
                key: &header.key.0,
                value: plain(&header.value),
            })
            .collect();
        let content = Content {
            key: plain(&line.key),
            value: plain(&line.value),
            headers: &headers,
        };
        let (mut builder, mut batch, time) = (
            BatchBuilder::default(),
            Vec::new(),
            line.timestamp.unwrap_or_default(),
        );
        builder.push(&Header::BLANK, Offset(0), time, &content);
        let header = builder.finish(&mut batch).unwrap();
        let payload = Payload::open(&header, &batch, &mut inflater).unwrap();
        let record = payload.records().next().unwrap().unwrap();
        assert_eq!(
            (record.key, record.value, record.timestamp),
            (content.key, content.value, time)
        );
        assert!(record.headers.eq(headers.iter().copied()));
    }
}

/// A letter for the format, a schema, a zero, and a body of that schema.
pub fn payload(data: &[u8]) {
    let mut parts = data
        .get(1..)
        .unwrap_or_default()
        .splitn(2, |byte| *byte == 0);
    let (Some(schema), Some(body)) = (parts.next(), parts.next()) else {
        return;
    };
    let format = ["AVRO", "PROTOBUF"]
        .into_iter()
        .find(|name| name.as_bytes()[0] == data[0])
        .unwrap_or("JSON");
    let schema = String::from_utf8_lossy(schema);
    let version = serde_json::json!({
        "subject": "s",
        "version": 1,
        "id": 1,
        "schemaType": format,
        "schema": schema,
    });
    let mut replay = Replay::default();
    let _ = replay.play(Some(schema.as_bytes()), Some(body));
    let key = br#"{"keytype":"SCHEMA","subject":"s","version":1}"#;
    replay
        .play(Some(key), Some(version.to_string().as_bytes()))
        .unwrap();
    let decoding = Decoding::Registry(Registry::new(replay, None).into());
    assert_decodes(&decoding, &[&[0, 0, 0, 0, 1], body].concat());

    // The same schema as a file, on a body that may have a frame of any kind.
    let parsed = match format {
        "AVRO" => Schema::avro(schema.as_bytes(), &Vec::new),
        _ => Schema::protobuf("f", schema.as_bytes(), &|_| None),
    };
    if let Ok(file) = parsed.and_then(|schema| SchemaFile::new(schema, None, None)) {
        assert_decodes(&Decoding::File(file.into()), body);
    }
}

fn assert_decodes(decoding: &Decoding, value: &[u8]) {
    let lens = Lens {
        decoding,
        side: Side::Value,
        topic: None,
    };

    let record = Record {
        offset: Offset(0),
        timestamp: Timestamp(0),
        sequence: 0,
        key: None,
        value: Some(value),
        headers: Headers::NONE,
        crc: None,
    };
    let mut json = Vec::new();
    let is_read = lens.json(&record, &mut json).unwrap().is_ok();
    if is_read {
        serde_json::from_slice::<&serde_json::value::RawValue>(&json).unwrap();
    }

    let log = &log_of(vec![0; HEADER_BYTES]);
    let batch = &Batch {
        position: Position::START,
        header: Header::BLANK,
    };
    let (shown, mut rows) = (Shown::stored(log, batch, true), Vec::new());
    for _ in 0..2 {
        RowLayout.record(&mut rows, shown, &record).unwrap();
    }
    let extras = Extras {
        decoded: vec![lens],
        has_transactions: false,
    };
    let shape = lens.shape(&lens.used(&record).into_iter().collect());
    assert_exports(
        &Parquet::new(extras.clone(), vec![shape]).unwrap(),
        &rows,
        is_read,
    );
    assert_exports(&Csv(extras), &rows, is_read);
}

fn assert_exports<T: Table>(table: &T, rows: &[u8], is_read: bool) {
    let (mut file, mut has_failed) = (table.start(Vec::new()).unwrap(), false);
    T::append(
        &mut file,
        table
            .encode(Rows(rows), &mut |_, _| has_failed = true)
            .unwrap(),
    )
    .unwrap();
    T::finish(file).unwrap();
    assert!(is_read || has_failed);
}

fn read_both_ends(source: &Source) {
    for at in [0, source.end().0.saturating_sub(100)] {
        source.copy(Position(at), 100).unwrap();
    }
}

/// A tar file, as it is and with its headers' checksums made true: a file that opens can be read.
pub fn archive(data: &[u8]) {
    let mut sealed = data.to_vec();
    for block in sealed
        .chunks_exact_mut(512)
        .filter(|block| block[257..].starts_with(b"ustar"))
    {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    for bytes in [data.to_vec(), sealed] {
        let root = Path::new("fuzz.tar");
        let Ok(store) = Store::of_archive(Source::from_bytes(root, bytes)) else {
            continue;
        };
        let (mut dirs, mut entered) = (vec![root.to_owned()], std::collections::HashSet::new());
        while let Some(dir) = dirs.pop() {
            if store
                .stat(&dir)
                .is_ok_and(|stat| entered.insert(stat.identity))
            {
                let listing = store.list(&dir).unwrap_or_default();
                for name in &listing.files {
                    if let Ok(source) = store.open(&dir.join(name)) {
                        read_both_ends(&source);
                    }
                }
                dirs.extend(listing.dirs.iter().map(|name| dir.join(name)));
            }
        }
    }
}

/// A tiered segment's manifest, a zero, and the stored segment: what the manifest describes can be
/// read.
pub fn manifest(data: &[u8]) {
    let mut parts = data.splitn(2, |byte| *byte == 0);
    let Ok(manifest) = Manifest::parse(parts.next().unwrap_or_default()) else {
        return;
    };
    let stored = Source::from_bytes(
        Path::new("fuzz.log"),
        parts.next().unwrap_or_default().to_vec(),
    );
    let _ = (manifest.indexes_bytes(), manifest.chunking.stored_bytes());
    read_both_ends(&stored.unchunked(manifest.chunking, None, BadChunks::default()));
}

/// Gives each entry of a ZooKeeper log the checksum that it needs.
fn reseal_zookeeper_log(log: &mut [u8]) {
    let mut at = 16;
    while let Some(head) = log.get(at..at + 12) {
        let len = u32::from_be_bytes(head[8..].try_into().unwrap()) as usize;
        let Some(body) = log.get(at + 12..at + 12 + len) else {
            return;
        };
        let checksum = u64::from(libdeflater::adler32(body));
        log[at..at + 8].copy_from_slice(&checksum.to_be_bytes());
        at += 12 + len + 1;
    }
}

/// A ZooKeeper snapshot or transaction log, as it is and with the log's checksums made true: a
/// cluster that is found can be serialized and read back.
pub fn zookeeper(data: &[u8]) {
    let mut sealed = data.to_vec();
    reseal_zookeeper_log(&mut sealed);
    let as_snapshot = [("zk/snapshot.0", data.to_vec()), ("zk/log.1", Vec::new())];
    let as_log = [("zk/log.1", data.to_vec())];
    let as_sealed_log = [("zk/log.1", sealed)];
    for files in [&as_snapshot[..], &as_log, &as_sealed_log] {
        let reading = Reading {
            store: Store::in_memory(files.iter().cloned()),
            ..reading()
        };
        let Ok(found) = Zookeeper::read(&["zk".into()], &reading) else {
            continue;
        };
        for tenant in &found.with_history(&reading).tenants {
            let text = serde_json::to_string(&tenant.cluster).unwrap();
            let again: Cluster = serde_json::from_str(&text).unwrap();
            assert_eq!(again.topics, tenant.cluster.topics);
        }
    }
}

/// Passes a record through its topic's typed view, which panics on a field that the table lacks.
fn view(topic: InternalTopic, key: &[u8], value: &[u8]) {
    let record = topic.decode(Some(key), Some(value));
    let Some(Ok(value)) = &record.value else {
        return;
    };
    match (topic, &record.key) {
        (InternalTopic::ConsumerOffsets, Some(Ok(key))) => {
            groups::group_name(key);
            groups::GroupRecord::of(key, Some(value));
        }
        (InternalTopic::TransactionState, Some(Ok(key))) => {
            transactions::transactional_id(key);
            transactions::TransactionState::of(value);
        }
        (InternalTopic::ClusterMetadata, _) => {
            Cluster::default().apply(metadata::Record::of(value), Timestamp(0));
        }
        (InternalTopic::RemoteLogMetadata, _) => {
            remote::SegmentEvent::of(value);
        }
        _ => {}
    }
}

/// A digest's file, and the same bytes as the JSON inside one. What is accepted is also judged.
pub fn digest(data: &[u8]) {
    let _ = Digest::decode(data);
    let Ok(digest) = Digest::decode(&Digest::frame(data)) else {
        return;
    };
    let mut nodes = Vec::new();
    for node in digest.nodes {
        // A second node with half of each outline, so that there is something to compare.
        let mut other = node.facts.clone();
        other.id = other.id.map(|id| NodeId(id.0 ^ 1));
        for replica in &mut other.replicas {
            let marks = &mut replica.outline.marks;
            marks.truncate(marks.len() / 2);
            replica.outline.epochs.pop();
        }
        nodes.push(Node::without_files(node.facts));
        nodes.push(Node::without_files(other));
    }
    for verdict in judge_clusters(&nodes, &reading()) {
        verdict.text();
    }
}

/// What another host sends.
pub fn host_reply(data: &[u8]) {
    let mut greeting = data;
    let _ = read_greeting(&mut greeting);
    let mut frames = data;
    while let Ok(Some(_)) = Frame::read(&mut frames) {}
}
