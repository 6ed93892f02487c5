#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| kdump::fuzzing::internal_record(data));
