//! Tests against real Kafka: reading.
