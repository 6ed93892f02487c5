//! `repair` of nodes on other hosts, with scripts in the place of ssh.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::cluster::{log_bytes, remove_segment, spoil};
use super::state;
use crate::clustering::Trio;
use crate::hosts::{HERE, over, script, url};
use crate::support::{Run, fixture, size_of};

const PLAIN: &str = "wide.plain-0";

/// A cluster in which no replica of one partition is whole.
fn damaged() -> Trio {
    let trio = Trio::stopped();
    spoil(&trio.plain(1), 1, 3);
    spoil(&trio.plain(2), 1, 5);
    remove_segment(&trio.plain(3), 2);
    trio
}

fn undo_dir(trio: &Trio) -> PathBuf {
    trio.scratch.path().join("undo")
}

fn apply(trio: &Trio, ssh: &Path) -> Run {
    let [one, two, three] = [1, 2, 3].map(|id| url(&format!("node{id}"), &trio.node(id)));
    let undo = undo_dir(trio);
    let paths: [&dyn AsRef<OsStr>; 4] = [&"repair", &one, &two, &three];
    let flags: [&dyn AsRef<OsStr>; 5] =
        [&"--topic", &"wide.plain", &"--apply", &"--undo-dir", &undo];
    over(ssh, &[], &[&paths[..], &flags].concat())
}

fn undo(trio: &Trio, ssh: &Path) -> Run {
    over(ssh, &[], &[&"repair", &"--undo", &undo_dir(trio)])
}

fn is_whole(trio: &Trio, node: u32) -> bool {
    log_bytes(&trio.plain(node)) == log_bytes(&fixture("trio/1").join(PLAIN))
}

#[test]
fn each_host_keeps_its_journal_and_one_undo_takes_all_back() {
    let trio = damaged();
    let before = state(&trio.root);
    let ssh = script(trio.scratch.path(), "ssh", HERE);
    apply(&trio, &ssh).exits(0);
    for node in 1..=3 {
        assert!(is_whole(&trio, node));
        let folder = undo_dir(&trio).join(format!("kdump-part-host-node{node}"));
        assert!(folder.join("journal.jsonl").exists());
    }
    undo(&trio, &ssh).exits(0);
    assert!(state(&trio.root) == before);
}

#[test]
fn a_host_is_sent_only_the_batches_that_it_lacks() {
    let trio = damaged();
    let sent = trio.scratch.path().join("sent");
    let body = format!("tee -a '{}'-\"$1\" | sh -c \"$2\"", sent.display());
    apply(&trio, &script(trio.scratch.path(), "ssh", &body)).exits(0);
    let sent = trio.scratch.path().join("sent-node1");
    let (log, spoilt) = super::cluster::batch(&trio.plain(1), 1, 3);
    let (_, intact) = super::cluster::batch(&trio.plain(1), 1, 4);
    let log = fs::read(log).unwrap();
    assert!(size_of(&sent) > 0);
    let sent = fs::read(sent).unwrap();
    for (frame, is_sent) in [(spoilt, true), (intact, false)] {
        let bytes = &log[frame.position as usize..][..frame.size as usize];
        assert_eq!(memchr::memmem::find(&sent, bytes).is_some(), is_sent);
    }
}

#[test]
fn a_host_that_is_down_stops_a_repair_and_an_undo_before_any_change() {
    let trio = damaged();
    let ssh = script(trio.scratch.path(), "ssh", HERE);
    let body = format!("[ \"$1\" = node3 ] && exit 255; {HERE}");
    let down = script(trio.scratch.path(), "down", &body);

    let before = state(&trio.root);
    assert!(apply(&trio, &down).exits(2).stderr.contains("node3"));
    assert!(state(&trio.root) == before);

    apply(&trio, &ssh).exits(0);
    let after = state(&trio.root);
    assert!(undo(&trio, &down).exits(2).stderr.contains("node3"));
    assert!(state(&trio.root) == after);
}

#[test]
#[cfg(debug_assertions)]
fn after_a_host_is_cut_off_the_same_command_finishes_or_an_undo_takes_all_back() {
    // The calls of one step are tried one by one on a single machine.
    for (turn, call) in (0..).step_by(7).enumerate() {
        let trio = damaged();
        let before = state(&trio.root);
        let ssh = script(trio.scratch.path(), "ssh", HERE);
        let body = format!("[ \"$1\" = node2 ] && export KDUMP_FAIL_AT=power:{call}; {HERE}");
        if apply(&trio, &script(trio.scratch.path(), "cut", &body)).status == 0 {
            assert!(call > 30, "only {call} calls");
            break;
        }
        let whole = [1, 2, 3].map(|node| is_whole(&trio, node));
        if whole.contains(&true) && whole.contains(&false) {
            for node in trio.nodes() {
                assert!(node.join("kdump.repair.unfinished").exists(), "{call}");
            }
        }
        if turn % 2 == 0 {
            apply(&trio, &ssh).exits(0);
            assert!((1..=3).all(|node| is_whole(&trio, node)), "{call}");
        }
        undo(&trio, &ssh).exits(0);
        assert!(state(&trio.root) == before, "{call}");
    }
}

#[test]
fn a_copy_on_another_host_fills_a_gap_here() {
    let trio = Trio::stopped();
    spoil(&trio.plain(1), 1, 3);
    let ssh = script(trio.scratch.path(), "ssh", HERE);
    let copy = url("node2", &trio.node(2));
    let undo = undo_dir(&trio);
    let paths: [&dyn AsRef<OsStr>; 4] = [&"repair", &trio.node(1), &"--from", &copy];
    let flags: [&dyn AsRef<OsStr>; 3] = [&"--apply", &"--undo-dir", &undo];
    over(&ssh, &[], &[&paths[..], &flags].concat()).exits(0);
    assert!(is_whole(&trio, 1));
}
