//! Tests against real Kafka: writing.
