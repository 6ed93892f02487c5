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
    assert!(kdump!("verify", "s3://bucket/prefix").exits(2).stderr.contains("built without the S3 client"));
    assert!(kdump!("cat", "fixtures/tiered/encrypted/bucket").exits(2).stderr.contains("built without the ciphers"));
}
