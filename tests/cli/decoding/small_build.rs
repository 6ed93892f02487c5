//! `cargo test --no-default-features --test cli small_build`

use super::{DATA, assert_says};

#[test]
fn it_says_what_it_was_built_without() {
    assert!(
        kdump!("--version")
            .exits(0)
            .text()
            .contains("Built without: parquet, protobuf")
    );
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out");
    assert!(
        kdump!("export", DATA, "--out", out)
            .exits(2)
            .stderr
            .contains("built without Parquet; use --format csv")
    );
    kdump!("export", DATA, "--out", out, "--format", "csv").exits(0);
    let run = kdump!(
        "cat",
        DATA,
        "--topic",
        "proto2",
        "--value-as",
        "registry",
        "--json"
    )
    .exits(0);
    assert_says(
        &run.lines("record")[0]["value_error"],
        "built without Protobuf",
    );
}
