//! One fault for each finding code, and what `verify` must say of it. The tests against real Kafka
//! start a broker on the same cases.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Frame, copy_tree, files, flip, frames, patch, reseal, resize, size_of};

/// A copy of `fixtures/kraft`.
pub struct Dir(pub PathBuf);

impl Dir {
    pub fn at(&self, path: &str) -> PathBuf {
        self.0.join(path)
    }

    /// A file of a segment of `orders-0`, which has seven: 2 is sealed, and 6 is active.
    pub fn orders(&self, segment: usize, extension: &str) -> PathBuf {
        files(&self.at("orders-0"), "log")[segment].with_extension(extension)
    }

    /// A sealed segment, and a batch of several records in its middle.
    pub fn victim(&self) -> (PathBuf, Frame) {
        let log = self.orders(2, "log");
        let frame = frames(&log)
            .into_iter()
            .skip(20)
            .find(|frame| frame.last > frame.first + 3)
            .unwrap();
        (log, frame)
    }

    fn edit(&self, at: u64, bytes: &[u8]) {
        let (log, frame) = self.victim();
        patch(&log, frame.position + at, bytes);
    }

    fn edit_and_reseal(&self, at: u64, mask: u8) {
        let (log, frame) = self.victim();
        flip(&log, frame.position + at, mask);
        reseal(&log, frame);
    }

    pub fn rot(&self) {
        let (log, frame) = self.victim();
        flip(&log, frame.position + frame.size - 3, 1);
    }

    pub fn crash(&self) {
        self.remove(".kafka_cleanshutdown");
    }

    fn remove(&self, path: impl AsRef<Path>) {
        fs::remove_file(self.0.join(path)).unwrap();
    }

    fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.join(path), bytes).unwrap();
    }

    fn grow(&self, file: &Path, bytes: i64) {
        resize(file, size_of(file).checked_add_signed(bytes).unwrap());
    }

    fn remove_segment(&self, segment: usize) {
        ["index", "timeindex", "log"]
            .into_iter()
            .for_each(|extension| self.remove(self.orders(segment, extension)));
    }

    /// Changes the byte that lies `skip` bytes after the start of `text` in the newest metadata snapshot.
    pub fn edit_snapshot(&self, text: &[u8], skip: i64, mask: u8) {
        let file = self.newest_snapshot();
        let at = memchr::memmem::find(&fs::read(&file).unwrap(), text).unwrap() as u64;
        let frame = frames(&file)
            .into_iter()
            .rfind(|frame| frame.position <= at)
            .unwrap();
        flip(&file, at.checked_add_signed(skip).unwrap(), mask);
        reseal(&file, frame);
    }

    fn newest_snapshot(&self) -> PathBuf {
        files(&self.at("__cluster_metadata-0"), "checkpoint")
            .pop()
            .unwrap()
    }
}

pub struct Case {
    pub name: &'static str,
    /// The code, severity and consequence of the one finding that the fault must give.
    pub finding: [&'static str; 3],
    /// Whether real Kafka is asked too.
    #[allow(dead_code, reason = "only the tests against real Kafka read it")]
    pub on_broker: bool,
    pub edit: fn(&Dir),
}

const fn case(name: &'static str, finding: [&'static str; 3], edit: fn(&Dir)) -> Case {
    Case {
        name,
        finding,
        on_broker: false,
        edit,
    }
}

const fn proved(name: &'static str, finding: [&'static str; 3], edit: fn(&Dir)) -> Case {
    Case {
        name,
        finding,
        on_broker: true,
        edit,
    }
}

const READS: &str = "fails_reads";
const LOSES: &str = "loses_data";
const REFUSES: &str = "refuses_to_start";
const HEALS: &str = "self_heals";
const FOREIGN_ID: &str = "version: 0\ntopic_id: Vx3kq0S1QnS9uYw7b2LmNg";
const FIRST_TXNINDEX: &str = "payments-0/00000000000000000000.txnindex";

pub const CASES: &[Case] = &[
    proved("bit rot", ["batch-crc-mismatch", "error", READS], Dir::rot),
    proved(
        "bit rot without the index",
        ["batch-crc-mismatch", "error", LOSES],
        |d| {
            d.rot();
            d.remove(d.orders(2, "index"));
        },
    ),
    proved(
        "bit rot before a full recovery",
        ["batch-crc-mismatch", "error", LOSES],
        |d| {
            d.rot();
            d.crash();
            d.remove("recovery-point-offset-checkpoint");
        },
    ),
    proved(
        "bit rot without the index, before a full recovery",
        ["batch-crc-mismatch", "error", LOSES],
        |d| {
            d.rot();
            d.crash();
            d.remove("recovery-point-offset-checkpoint");
            d.remove(d.orders(2, "index"));
        },
    ),
    case(
        "bit rot below the recovery point",
        ["batch-crc-mismatch", "error", READS],
        |d| {
            d.rot();
            d.crash();
        },
    ),
    case("a huge length", ["batch-bad-length", "error", READS], |d| {
        d.edit(8, &[0x7f, 0xff, 0xff, 0])
    }),
    proved(
        "an unknown magic, which recovery passes",
        ["batch-bad-magic", "error", READS],
        |d| {
            d.edit(16, &[9]);
            d.remove("recovery-point-offset-checkpoint");
            d.crash();
        },
    ),
    case(
        "an unknown codec",
        ["batch-bad-header", "error", READS],
        |d| d.edit_and_reseal(22, 7),
    ),
    case("a page of zeros", ["zeroed-bytes", "error", READS], |d| {
        d.edit(0, &[0; 4096])
    }),
    case("noise", ["unreadable-bytes", "error", READS], |d| {
        d.edit(0, &[0xa5; 900])
    }),
    case(
        "a sealed segment cut in a batch",
        ["torn-tail", "error", READS],
        |d| d.grow(&d.orders(2, "log"), -20_001),
    ),
    proved(
        "the active segment cut below its last index entry",
        ["torn-tail", "error", LOSES],
        |d| d.grow(&d.orders(6, "log"), -20_001),
    ),
    proved(
        "a torn batch after a crash",
        ["torn-tail", "note", HEALS],
        |d| {
            let log = d.orders(6, "log");
            patch(&log, size_of(&log), &fs::read(&log).unwrap()[..70]);
            d.crash();
        },
    ),
    proved(
        "flushed records torn off in a crash",
        ["torn-tail", "error", READS],
        |d| {
            d.grow(&d.orders(6, "log"), -30);
            d.crash();
        },
    ),
    proved(
        "zeros despite the marker",
        ["zero-tail", "error", REFUSES],
        |d| d.grow(&d.orders(6, "log"), 4096),
    ),
    proved(
        "zeros after a sealed segment that is recovered",
        ["zero-tail", "error", LOSES],
        |d| {
            d.grow(&d.orders(2, "log"), 4096);
            d.remove("recovery-point-offset-checkpoint");
            d.crash();
        },
    ),
    case(
        "an offset that goes back",
        ["offset-out-of-order", "error", READS],
        |d| d.edit(0, &(d.victim().1.first - 3).to_be_bytes()),
    ),
    case(
        "an offset that jumps",
        ["offset-out-of-order", "error", READS],
        |d| d.edit(0, &(d.victim().1.first + 64).to_be_bytes()),
    ),
    proved(
        "an indexed offset that goes back, before recovery",
        ["offset-out-of-order", "error", LOSES],
        |d| {
            let (log, index) = (d.orders(2, "log"), fs::read(d.orders(2, "index")).unwrap());
            let position = u32::from_be_bytes(index[28..32].try_into().unwrap());
            patch(&log, position.into(), &frames(&log)[0].first.to_be_bytes());
            d.remove("recovery-point-offset-checkpoint");
            d.crash();
        },
    ),
    case(
        "a segment copied over another",
        ["offset-outside-segment", "error", READS],
        |d| copy_tree(&d.orders(0, "log"), &d.orders(3, "log")),
    ),
    proved(
        "a segment copied over another, before recovery",
        ["offset-outside-segment", "error", REFUSES],
        |d| {
            copy_tree(&d.orders(0, "log"), &d.orders(3, "log"));
            d.remove("recovery-point-offset-checkpoint");
            d.crash();
        },
    ),
    case(
        "an offset beyond any index",
        ["offset-overflow", "error", READS],
        |d| {
            let log = d.orders(6, "log");
            patch(
                &log,
                frames(&log).last().unwrap().position,
                &(1i64 << 32).to_be_bytes(),
            );
        },
    ),
    proved(
        "a plain batch within its producer's transaction",
        ["segment-unloadable", "error", REFUSES],
        |d| {
            let log = files(&d.at("payments-0"), "log").pop().unwrap();
            let (all, mut bytes) = (frames(&log), fs::read(&log).unwrap());
            let open = all.iter().find(|frame| frame.first == 942).unwrap();
            let mut batch = bytes[open.position as usize..][..open.size as usize].to_vec();
            batch[..8].copy_from_slice(&945i64.to_be_bytes());
            batch[22] &= !0x10;
            bytes.append(&mut batch);
            d.write(&log, bytes);
            reseal(&log, *frames(&log).last().unwrap());
            d.crash();
        },
    ),
    case(
        "a wrong record length under a right CRC",
        ["batch-undecodable", "error", READS],
        |d| d.edit_and_reseal(61, 4),
    ),
    case(
        "records out of order",
        ["record-offset-order", "warning", "none"],
        |d| d.edit_and_reseal(65, 4),
    ),
    case(
        "a record later than its batch",
        ["batch-timestamp-mismatch", "warning", "none"],
        |d| d.edit_and_reseal(28, 1),
    ),
    proved(
        "a wrong leader epoch",
        ["leader-epoch-mismatch", "warning", "none"],
        |d| d.edit(12, &7i32.to_be_bytes()),
    ),
    case(
        "an orders record among the commits",
        ["record-undecodable", "error", READS],
        |d| {
            let log = d.at("__consumer_offsets-1/00000000000000000000.log");
            let (frame, bytes) = (frames(&log)[0], fs::read(&log).unwrap());
            let group = bytes.windows(6).position(|name| name == b"ledger").unwrap();
            flip(&log, group as u64 - 2, 0x40);
            reseal(&log, frame);
        },
    ),
    proved(
        "an index entry that is off",
        ["index-wrong-entry", "error", READS],
        |d| flip(&d.orders(2, "index"), 31, 4),
    ),
    proved(
        "an index entry that is off, before recovery",
        ["index-wrong-entry", "warning", HEALS],
        |d| {
            flip(&d.orders(2, "index"), 31, 4);
            d.remove("recovery-point-offset-checkpoint");
            d.crash();
        },
    ),
    proved(
        "another segment's time index",
        ["timeindex-wrong-entry", "error", READS],
        |d| copy_tree(&d.orders(0, "timeindex"), &d.orders(2, "timeindex")),
    ),
    case(
        "no time index",
        ["timeindex-incomplete", "warning", READS],
        |d| d.remove(d.orders(2, "timeindex")),
    ),
    case(
        "another producer in an abort",
        ["txnindex-wrong-entry", "error", READS],
        |d| flip(&d.at(FIRST_TXNINDEX), 9, 64),
    ),
    proved(
        "an abort of an unknown version",
        ["txnindex-wrong-entry", "error", REFUSES],
        |d| flip(&d.at(FIRST_TXNINDEX), 1, 1),
    ),
    proved(
        "no transaction index",
        ["txnindex-missing-abort", "error", READS],
        |d| d.remove(FIRST_TXNINDEX),
    ),
    proved(
        "a ragged index",
        ["index-bad-length", "warning", "none"],
        |d| d.grow(&d.orders(2, "index"), 3),
    ),
    proved(
        "a padded time index",
        ["index-padded", "error", READS],
        |d| d.grow(&d.orders(0, "timeindex"), 1200),
    ),
    case(
        "a padded active index despite the marker",
        ["index-padded", "error", READS],
        |d| d.grow(&d.orders(6, "timeindex"), 1200),
    ),
    proved("no index", ["index-missing", "warning", HEALS], |d| {
        d.remove(d.orders(2, "index"))
    }),
    case(
        "an index without a log",
        ["index-orphaned", "note", HEALS],
        |d| d.write("orders-0/00000000000000009999.index", ""),
    ),
    proved(
        "a middle segment gone",
        ["offset-hole", "error", READS],
        |d| d.remove_segment(2),
    ),
    case(
        "a sealed segment cut between batches",
        ["offset-hole", "error", READS],
        |d| resize(&d.victim().0, d.victim().1.position),
    ),
    proved(
        "an empty producer snapshot",
        ["producer-snapshot-corrupt", "warning", HEALS],
        |d| d.write("orders-0/00000000000000003995.snapshot", ""),
    ),
    proved(
        "a zeroed epoch checkpoint",
        ["checkpoint-malformed", "error", REFUSES],
        |d| d.write("orders-0/leader-epoch-checkpoint", [0; 8]),
    ),
    proved(
        "a negative epoch",
        ["checkpoint-malformed", "error", REFUSES],
        |d| d.write("orders-0/leader-epoch-checkpoint", "0\n1\n-1 0\n"),
    ),
    proved(
        "epochs that fall",
        ["leader-epoch-mismatch", "warning", "none"],
        |d| d.write("orders-0/leader-epoch-checkpoint", "0\n2\n3 0\n0 9\n"),
    ),
    case(
        "every segment gone",
        ["checkpoint-beyond-log", "error", READS],
        |d| (0..7).for_each(|_| d.remove_segment(0)),
    ),
    proved(
        "a checkpoint with a BOM",
        ["checkpoint-malformed", "error", REFUSES],
        |d| d.write("recovery-point-offset-checkpoint", "\u{feff}0\n0\n"),
    ),
    proved(
        "the active segment gone",
        ["checkpoint-beyond-log", "error", READS],
        |d| d.remove_segment(6),
    ),
    proved(
        "the active segment cut between batches",
        ["checkpoint-beyond-log", "error", LOSES],
        |d| {
            resize(
                &d.orders(6, "log"),
                frames(&d.orders(6, "log"))[30].position,
            );
        },
    ),
    proved(
        "a log start beyond the end",
        ["log-start-beyond-end", "error", LOSES],
        |d| {
            d.write(
                "log-start-offset-checkpoint",
                "0\n2\norders 0 999999\ntrimmed 0 777\n",
            )
        },
    ),
    proved(
        "no partition.metadata",
        ["partition-metadata-missing", "error", LOSES],
        |d| d.remove("orders-0/partition.metadata"),
    ),
    proved(
        "an empty partition.metadata",
        ["partition-metadata-malformed", "error", REFUSES],
        |d| d.write("orders-0/partition.metadata", ""),
    ),
    proved(
        "a byte that is not UTF-8 in a word that Kafka does not look at",
        ["partition-metadata-malformed", "error", REFUSES],
        |d| flip(&d.at("orders-0/partition.metadata"), 4, 0x80),
    ),
    proved(
        "a byte that is not UTF-8 in a checkpoint's topic",
        ["checkpoint-malformed", "error", REFUSES],
        |d| flip(&d.at("recovery-point-offset-checkpoint"), 7, 0x80),
    ),
    proved(
        "another cluster's topic id",
        ["topic-id-mismatch", "error", LOSES],
        |d| d.write("orders-0/partition.metadata", FOREIGN_ID),
    ),
    proved(
        "another topic's id",
        ["topic-id-mismatch", "error", READS],
        |d| {
            copy_tree(
                &d.at("accounts-0/partition.metadata"),
                &d.at("orders-0/partition.metadata"),
            )
        },
    ),
    case(
        "another cluster's topic",
        ["partition-not-assigned", "error", LOSES],
        |d| {
            copy_tree(&d.at("orders-0"), &d.at("restored-0"));
            d.write("restored-0/partition.metadata", FOREIGN_ID);
        },
    ),
    case(
        "a partition that is not this broker's",
        ["partition-not-assigned", "error", LOSES],
        |d| copy_tree(&d.at("orders-0"), &d.at("orders-9")),
    ),
    case(
        "a partition gone",
        ["partition-missing", "error", READS],
        |d| fs::remove_dir_all(d.at("orders-0")).unwrap(),
    ),
    proved(
        "lost+found",
        ["bad-directory-name", "error", REFUSES],
        |d| fs::create_dir(d.at("lost+found")).unwrap(),
    ),
    proved("dump.log", ["bad-file-name", "error", REFUSES], |d| {
        d.write("orders-0/dump.log", "notes")
    }),
    proved(
        "a backup of a segment beside it",
        ["bad-file-name", "warning", "none"],
        |d| copy_tree(&d.orders(2, "log"), &d.orders(2, "bak.log")),
    ),
    proved(
        "no meta.properties",
        ["meta-properties-missing", "error", REFUSES],
        |d| d.remove("meta.properties"),
    ),
    proved(
        "meta.properties without a node",
        ["meta-properties-malformed", "error", REFUSES],
        |d| {
            d.write(
                "meta.properties",
                "version=1\ncluster.id=q1Sh-9_ISia_zwGINzRvyQ\n",
            )
        },
    ),
    proved(
        "an empty newest snapshot",
        ["kraft-snapshot-corrupt", "error", REFUSES],
        |d| d.write(d.newest_snapshot(), ""),
    ),
    proved(
        "an empty older snapshot",
        ["kraft-snapshot-corrupt", "warning", "none"],
        |d| d.write(&files(&d.at("__cluster_metadata-0"), "checkpoint")[1], ""),
    ),
    case(
        "a snapshot without its footer",
        ["kraft-snapshot-corrupt", "error", REFUSES],
        |d| {
            resize(
                &d.newest_snapshot(),
                frames(&d.newest_snapshot()).last().unwrap().position,
            );
        },
    ),
    proved(
        "a metadata log that nothing covers",
        ["kraft-snapshot-missing", "error", REFUSES],
        |d| {
            ["log", "index", "timeindex"].iter().for_each(|extension| {
                d.remove(format!("__cluster_metadata-0/{:020}.{extension}", 0))
            });
            d.write("__cluster_metadata-0/00000000000000000303.log", "");
        },
    ),
    proved(
        "an empty quorum-state",
        ["quorum-state-malformed", "error", REFUSES],
        |d| d.write("__cluster_metadata-0/quorum-state", ""),
    ),
    proved(
        "a metadata version from the future",
        ["metadata-version-unsupported", "error", REFUSES],
        |d| d.edit_snapshot(b"metadata.version", 17, 0x40),
    ),
    proved(
        "a partition of a topic that was never made",
        ["metadata-replay-fails", "error", REFUSES],
        |d| d.edit_snapshot(b"\x0dkafka-python", 15, 1),
    ),
    proved(
        "a repair that was cut off",
        ["repair-unfinished", "error", REFUSES],
        |d| fs::create_dir(d.at("kdump.repair.unfinished")).unwrap(),
    ),
    case(
        "a marker that a crash cut off",
        ["transaction-hangs", "error", READS],
        |d| {
            let log = files(&d.at("payments-0"), "log").pop().unwrap();
            resize(&log, frames(&log).last().unwrap().position);
            ["recovery-point", "replication"]
                .iter()
                .for_each(|name| d.remove(format!("{name}-offset-checkpoint")));
            files(&d.at("payments-0"), "snapshot")
                .pop()
                .into_iter()
                .for_each(|snapshot| d.remove(snapshot));
            d.crash();
        },
    ),
    proved("a stray", ["leftover", "note", "none"], |d| {
        copy_tree(
            &d.at("orders-0"),
            &d.at("orders-0.92b56ed71d5c4d2ead0cabb4edeabc27-stray"),
        )
    }),
];
