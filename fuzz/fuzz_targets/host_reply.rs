#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| kdump::fuzzing::host_reply(data));
