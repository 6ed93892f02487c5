//! What differs between Kafka's releases.
