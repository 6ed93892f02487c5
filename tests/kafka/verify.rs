//! Tests against real Kafka: verify.
