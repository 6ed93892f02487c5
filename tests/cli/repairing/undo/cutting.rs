//! A run that is cut off at any call can be finished or taken back: after a kill, a power cut, a
//! full disk or a read that fails. Only a debug build fails on demand.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{GUARD, copy_with_owners, harm, keep_only, relative};
use crate::diagnosing::cases::Dir;
use crate::repairing::State;
use crate::support::{BINARY, copy_tree, files, fixture};

/// Some directories, and a command that changes them.
struct Scene {
    model: TempDir,
    /// With paths from the top of the directories.
    command: &'static [&'static str],
    log_dirs: &'static [&'static str],
    undo_home: PathBuf,
}

impl Scene {
    fn new(command: &'static [&'static str], log_dirs: &'static [&'static str]) -> Self {
        Self {
            model: TempDir::new().unwrap(),
            command,
            log_dirs,
            undo_home: std::env::temp_dir(),
        }
    }

    fn repair() -> Self {
        let scene = Self::new(&["repair", "data", "--accept-loss"], &["data"]);
        let dir = Dir(scene.model.path().join("data"));
        copy_tree(&fixture("kraft"), &dir.0);
        harm(&dir);
        scene
    }

    fn restore() -> Self {
        let scene = Self::new(&["restore", "trimmed-0", "--into", "data"], &["data"]);
        let data = scene.model.path().join("data");
        copy_tree(&fixture("kraft"), &data);
        fs::rename(data.join("trimmed-0"), scene.model.path().join("trimmed-0")).unwrap();
        keep_only(&data, &["__cluster_metadata-0"]);
        scene
    }

    /// Two ZooKeeper brokers, whose guards have more parts, under one journal.
    fn two_nodes() -> Self {
        let scene = Self::new(&["repair", "1", "2"], &["1", "2"]);
        for node in scene.log_dirs {
            let data = scene.model.path().join(node);
            copy_tree(&fixture("zookeeper"), &data);
            keep_only(&data, &["magic0-0"]);
            fs::write(data.join("meta.properties"), format!("broker.id={node}\n")).unwrap();
            fs::write(data.join("log-start-offset-checkpoint.tmp"), "left over").unwrap();
            fs::remove_file(&files(&data.join("magic0-0"), "timeindex")[0]).unwrap();
            fs::create_dir(data.join("old copy")).unwrap();
        }
        scene
    }

    fn across_disks(self) -> Self {
        Self {
            undo_home: "/dev/shm".into(),
            ..self
        }
    }

    fn stage(&self) -> Stage<'_> {
        let stage = Stage {
            scene: self,
            top: TempDir::new().unwrap(),
            undo_home: TempDir::new_in(&self.undo_home).unwrap(),
        };
        copy_with_owners(&self.model.path().join("."), stage.top.path());
        stage
    }
}

/// A copy of a scene.
struct Stage<'a> {
    scene: &'a Scene,
    top: TempDir,
    undo_home: TempDir,
}

impl Stage<'_> {
    /// Whether the run met the failure. With none, it must do its work.
    fn run(&self, words: &[&str], failure: &str) -> bool {
        let output = Command::new(BINARY)
            .args(words)
            .arg(self.undo_home.path().join("new/undo"))
            .current_dir(self.top.path())
            .env("KDUMP_FAIL_AT", failure)
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let status = output.status.code().filter(|status| *status <= 2);
        let status = status.unwrap_or_else(|| panic!("{failure}: {output:?}"));
        if failure.is_empty() {
            let is_too_early = stderr.contains("There is no journal.jsonl here");
            assert!(status < 2 || is_too_early, "{words:?}: {stderr}");
        }
        status == 2 || stderr.contains("this read fails")
    }

    fn apply(&self, failure: &str) -> bool {
        let words = [self.scene.command, &["--apply", "--undo-dir"]].concat();
        self.run(&words, failure)
    }

    fn undo(&self, failure: &str) -> bool {
        self.run(&["repair", "--undo"], failure)
    }

    fn state(&self) -> State {
        relative(self.top.path())
    }

    /// Where any node can start, none may be between the two states.
    fn assert_nothing_half_done(&self, ends: [&State; 2], failure: &str) {
        let mut now = self.state();
        let is_guarded = |dir: &&str| now.contains_key(&Path::new(dir).join(GUARD));
        if self.scene.log_dirs.iter().all(is_guarded) {
            return;
        }
        let is_of_guard = |path: &Path| {
            let names = path.iter().skip(1).take(1);
            names
                .map(|name| name.to_string_lossy())
                .any(|name| name == GUARD || name.ends_with(".tmp"))
        };
        now.retain(|path, _| !is_of_guard(path));
        let is_now = |end: &&State| end.iter().filter(|(path, _)| !is_of_guard(path)).eq(&now);
        assert!(ends.iter().any(is_now), "{failure}: a broker can start");
    }
}

/// Makes each call of the command fail in turn, and then each call of its undo.
fn fail_each_call(scene: Scene, how: &str) {
    let before = relative(scene.model.path());
    let whole = scene.stage();
    whole.apply("");
    let after = whole.state();
    assert!(before != after);

    for call in 0.. {
        let failure = &format!("{how}:{call}");
        let stage = scene.stage();
        if !stage.apply(failure) {
            assert!(call > 30, "only {call} calls");
            break;
        }
        stage.assert_nothing_half_done([&before, &after], failure);
        // A line of the journal takes three calls, so each state is met both ways.
        if call % 2 == 0 {
            stage.apply("");
            assert!(stage.state() == after, "{failure}: not finished");
        }
        stage.undo("");
        assert!(stage.state() == before, "{failure}: not taken back");
    }

    for call in 0.. {
        let failure = &format!("{how}:{call}");
        let stage = scene.stage();
        stage.apply("");
        if !stage.undo(failure) {
            assert!(call > 20, "only {call} calls");
            break;
        }
        stage.assert_nothing_half_done([&before, &after], failure);
        stage.undo("");
        assert!(
            stage.state() == before,
            "{failure}: the undo is not finished"
        );
    }
}

#[test]
fn a_kill_in_a_repair() {
    fail_each_call(Scene::repair(), "kill");
}

#[test]
fn a_full_disk_in_a_repair() {
    fail_each_call(Scene::repair(), "full");
}

#[test]
fn a_power_cut_in_a_repair() {
    fail_each_call(Scene::repair(), "power");
}

#[test]
fn a_power_cut_in_a_restore() {
    fail_each_call(Scene::restore(), "power");
}

#[test]
fn a_power_cut_in_a_repair_of_two_nodes() {
    fail_each_call(Scene::two_nodes(), "power");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/shm")]
fn a_power_cut_with_the_undo_directory_on_another_disk() {
    fail_each_call(Scene::repair().across_disks(), "power");
}

#[test]
fn a_read_that_fails_in_a_repair() {
    fail_each_call(Scene::repair(), "read");
}
