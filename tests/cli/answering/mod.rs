//! Each of the operator's questions is answered on the first screen of one command.

mod commits;
mod groups;
mod metadata;
mod replicas;
mod stats;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::support::{BINARY, Run, copy_of, fixture, patch};

const SCREEN_ROWS: usize = 24;

/// What a terminal shows.
struct Terminal {
    columns: usize,
    text: String,
}

fn on_terminal(columns: u16, arguments: &[&dyn AsRef<OsStr>]) -> Terminal {
    let (mut ours, mut its) = (0, 0);
    let mut size = libc::winsize {
        ws_row: SCREEN_ROWS as u16,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: the pointers are valid or null, and the two new descriptors belong to nobody else.
    let (mut ours, its) = unsafe {
        assert_eq!(
            libc::openpty(&mut ours, &mut its, null_mut(), null_mut(), &raw mut size),
            0
        );
        (File::from_raw_fd(ours), File::from_raw_fd(its))
    };
    for end in [&ours, &its] {
        rustix::io::fcntl_setfd(end, rustix::io::FdFlags::CLOEXEC).unwrap();
    }
    let (dir, errors) = (env!("CARGO_MANIFEST_DIR"), its.try_clone().unwrap());
    let mut child = Command::new(BINARY)
        .args(arguments)
        .env("TERM", "xterm")
        .current_dir(dir)
        .stdout(its)
        .stderr(errors)
        .spawn()
        .unwrap();
    let mut bytes = Vec::new();
    // Linux ends the output with an error once the other side is closed.
    let _ = ours.read_to_end(&mut bytes);
    assert!(
        child
            .wait()
            .unwrap()
            .code()
            .is_some_and(|status| status < 2)
    );
    Terminal {
        columns: columns.into(),
        text: String::from_utf8(bytes).unwrap().replace("\r\n", "\n"),
    }
}

impl Terminal {
    /// Asserts that the first 24 rows hold each of these, wherever the lines break.
    #[track_caller]
    fn first_screen_has(&self, phrases: &[&str]) {
        let mut rows = 0;
        let lines = self.text.lines().take_while(|line| {
            rows += line.width().div_ceil(self.columns).max(1);
            rows <= SCREEN_ROWS
        });
        let words = lines
            .flat_map(str::split_whitespace)
            .collect::<Vec<_>>()
            .join(" ");
        for phrase in phrases {
            assert!(
                words.contains(phrase),
                "no {phrase:?} on the first screen of\n{}",
                self.text
            );
        }
        self.fits();
    }

    /// Only a command, a path or a record's value may be wider than the terminal.
    #[track_caller]
    fn fits(&self) {
        let is_unbroken = |line: &str| {
            ["kafka-", "kdump ", "echo ", "mkdir ", "/", "value "]
                .iter()
                .any(|it| line.trim().starts_with(it))
        };
        let wide = self
            .text
            .lines()
            .find(|line| line.width() > self.columns && !is_unbroken(line));
        assert_eq!(wide, None, "{}", self.text);
    }
}

#[test]
fn what_each_command_says_of_damage_fits_the_terminal() {
    let (scratch, data) = copy_of("kraft");
    let orders = data.join("orders-0");
    patch(&orders.join("00000000000000001164.log"), 9000, b"spoilt");
    for columns in [80, 120] {
        let out = scratch.path().join(format!("copy{columns}"));
        let runs: [&[&dyn AsRef<OsStr>]; 5] = [
            &[&"salvage", &orders, &"--out", &out],
            &[&"rebuild-index", &orders],
            &[&"diff", &orders, &fixture("kraft/orders-0")],
            &[&"cat", &orders, &"--count"],
            &[&"lookup", &orders, &"--offset", &"1243"],
        ];
        for arguments in runs {
            let mut terminal = on_terminal(columns, arguments);
            terminal.text = terminal.text.replace('`', "");
            terminal.first_screen_has(&["This batch is corrupt"]);
        }
    }
}

#[test]
fn a_message_does_not_run_into_the_progress_bar() {
    let (scratch, data) = copy_of("kraft");
    let (orders, out) = (data.join("orders-0"), scratch.path().join("table"));
    patch(&orders.join("00000000000000003516.log"), 9000, b"spoilt");
    let arguments: [&dyn AsRef<OsStr>; 6] = [
        &"export",
        &orders,
        &"--format=csv",
        &"--max-bytes-per-second=200K",
        &"--out",
        &out,
    ];
    let text = on_terminal(80, &arguments).text;
    let (before, _) = text.split_once("kdump: error").expect(&text);
    assert!(
        before.contains(" left") && before.ends_with("\x1b[2K"),
        "{text:?}"
    );
}

/// Some fields of each line of one type.
fn fields(run: &Run, kind: &str, names: &[&str]) -> Value {
    run.lines(kind)
        .iter()
        .map(|line| {
            names
                .iter()
                .map(|name| line[*name].clone())
                .collect::<Value>()
        })
        .collect()
}

#[test]
fn every_report_fits_80_and_120_columns() {
    let commands = [
        "groups --removed",
        "stats --deep --segments",
        "stats",
        "metadata --history",
        "transactions --aborted",
        "diff fixtures/kraft",
    ];
    for (command, format) in commands
        .iter()
        .flat_map(|command| [(command, "text"), (command, "table")])
    {
        let words: Vec<_> = command
            .split(' ')
            .chain(["fixtures/kraft", "--format", format])
            .collect();
        let words: Vec<_> = words.iter().map(|word| word as &dyn AsRef<OsStr>).collect();
        [80, 120]
            .into_iter()
            .for_each(|columns| on_terminal(columns, &words).fits());
    }
}

#[test]
fn a_newline_in_a_name_starts_no_line() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("a\nEVIL");
    crate::support::copy_tree(&crate::support::fixture("kraft"), &dir);
    let meta = std::fs::read_to_string(dir.join("meta.properties")).unwrap();
    std::fs::write(
        dir.join("meta.properties"),
        meta.replace("cluster.id=", "cluster.id=a\\nEVIL"),
    )
    .unwrap();
    std::fs::write(dir.join("b\nEVIL"), "x").unwrap();
    commits::commit(&dir, "g\nEVIL", &[("trimmed", 1), ("t\nEVIL", 1)]);
    for format in ["text", "table"] {
        let mut shown = on_terminal(
            120,
            &[
                &"diff",
                &dir.join("orders-0"),
                &dir.join("codec.lz4-0"),
                &"--format",
                &format,
            ],
        )
        .text;
        for command in ["groups", "stats", "metadata", "transactions"] {
            shown += &on_terminal(120, &[&command, &dir, &"--format", &format]).text;
        }
        assert!(
            shown.contains("\\nEVIL") && !shown.replace("\\nEVIL", "").contains("EVIL"),
            "{shown}"
        );
    }
}
