//! Which settings may be shown, and how the others are kept out of whatever is serialized.

use std::collections::BTreeMap;

use serde::Serializer;

use crate::format::meta::Properties;

const SECRET_WORDS: [&str; 8] = [
    "password",
    "secret",
    "jaas",
    "credential",
    "token",
    "key",
    "certificate",
    "auth",
];

/// Whether a setting's value may be shown. Kafka's topic settings hold no secret. Plugins extend a
/// broker's, so of those only numbers, flags and the ones about logs are taken to be safe.
pub fn is_public(key: &str, value: &str, is_topic: bool) -> bool {
    let key = key.to_lowercase();
    if SECRET_WORDS.iter().any(|word| key.contains(word)) {
        return false;
    }
    is_topic
        || value.parse::<f64>().is_ok()
        || value.parse::<bool>().is_ok()
        || key.starts_with("log.")
        || key == "compression.type"
}

/// The settings that may be shown.
pub fn public_settings(settings: &Properties, is_topic: bool) -> Properties {
    let mut public = settings.clone();
    public.retain(|key, value| is_public(key, value, is_topic));
    public
}

/// Writes a topic's settings without the values that may be secrets.
pub(super) fn of_one_topic<S: Serializer>(
    settings: &Properties,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_map(public_settings(settings, true))
}

/// The same, for each topic.
pub(super) fn of_topics<S: Serializer>(
    all: &BTreeMap<String, Properties>,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_map(
        all.iter()
            .map(|(name, its)| (name, public_settings(its, true))),
    )
}

/// The same, for each broker.
pub(super) fn of_brokers<S: Serializer>(
    all: &BTreeMap<String, Properties>,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_map(
        all.iter()
            .map(|(name, its)| (name, public_settings(its, false))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_what_may_be_one_are_not_public() {
        assert!(is_public("cleanup.policy", "compact", true));
        assert!(is_public("num.io.threads", "8", false));
        assert!(!is_public("ssl.keystore.password", "1234", false));
        assert!(!is_public("my.plugin.url", "http://u:p@h", false));
    }
}
