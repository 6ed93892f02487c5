//! Tests against real Kafka: answers.
