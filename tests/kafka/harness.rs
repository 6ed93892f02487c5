//! Tests against real Kafka: harness.
