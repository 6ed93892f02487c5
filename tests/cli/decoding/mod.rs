//! Payloads with schemas, `kdump schemas` and `kdump export`.

mod assignments;
mod avro;
mod craft;
mod export;
mod files;
mod filters;
mod merging;
#[cfg(feature = "protobuf")]
mod protobuf;
mod registry;
#[cfg(not(any(feature = "parquet", feature = "protobuf")))]
mod small_build;

use serde_json::Value;

const DATA: &str = "fixtures/payloads/data";

#[track_caller]
fn assert_says(error: &Value, words: &str) {
    assert!(
        error.as_str().is_some_and(|text| text.contains(words)),
        "{error}"
    );
}
