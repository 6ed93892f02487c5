//! Archives, tiered storage and S3 as PATHs.

mod archives;
#[cfg(feature = "remote")]
mod faults;
#[cfg(feature = "remote")]
mod mock;
mod tiered;

#[cfg(not(feature = "remote"))]
#[test]
fn a_build_without_the_remote_feature_says_so() {
    assert!(
        kdump!("verify", "s3://bucket/prefix")
            .exits(2)
            .stderr
            .contains("built without the S3 client")
    );
    assert!(
        kdump!("cat", "fixtures/tiered/encrypted/bucket")
            .exits(2)
            .stderr
            .contains("built without the ciphers")
    );
}

#[test]
fn nothing_is_written_to_an_archive_or_a_url() {
    let (_scratch, archive) = crate::support::copy_of("archives/gnu.tgz");
    assert!(
        kdump!("write", archive.join("t-0"))
            .exits(2)
            .stderr
            .contains("only reads an archive")
    );
    assert!(
        kdump!("rebuild-index", archive, "--in-place")
            .exits(2)
            .stderr
            .contains("only reads an archive")
    );
    // No client is made for a target, and one that were would not know this scheme.
    assert!(
        kdump!("write", "other://bucket/t-0")
            .exits(2)
            .stderr
            .contains("only reads from a URL")
    );
}

#[test]
fn stats_counts_both_tiers() {
    let (local, bucket) = (
        "fixtures/tiered/plain/broker/trimmed-0",
        "fixtures/tiered/plain/bucket",
    );
    let segments =
        |run: crate::support::Run| run.exits(0).lines("partition")[0]["segments"].as_u64();
    assert!(
        segments(kdump!("stats", local, bucket, "--json"))
            > segments(kdump!("stats", local, "--json"))
    );
}
