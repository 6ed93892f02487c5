//! A broker's settings from environment variables, as Kafka's container images name them.
//!
//! | Image | `log.retention.ms` | The cluster id |
//! |---|---|---|
//! | Apache, Confluent | `KAFKA_LOG_RETENTION_MS` | `CLUSTER_ID` |
//! | Bitnami | `KAFKA_CFG_LOG_RETENTION_MS` | `KAFKA_CLUSTER_ID`, `KAFKA_KRAFT_CLUSTER_ID` |

use std::collections::BTreeMap;

use crate::format::meta::Properties;

/// Names and values.
pub type Variables = BTreeMap<String, String>;

const PREFIX: &str = "KAFKA_";
const BITNAMI_PREFIX: &str = "KAFKA_CFG_";
/// The settings that Bitnami's image also takes with the short prefix.
const BITNAMI_SHORT_NAMES: [&str; 2] = ["KAFKA_BROKER_ID", "KAFKA_ZOOKEEPER_CONNECT"];

/// What an environment says about a broker.
#[derive(Debug, Default)]
pub struct Environment {
    pub properties: Properties,
    /// The variable that each setting came from.
    pub names: BTreeMap<String, String>,
    /// The variable that holds the cluster id, and the id.
    pub cluster_id: Option<(String, String)>,
}

impl Environment {
    /// Bitnami's image has many other variables with the short prefix, such as `KAFKA_LOG_DIR` for
    /// its text logs. So where the long prefix is in use, only it counts.
    pub fn of(variables: &Variables) -> Self {
        let is_bitnami = variables.keys().any(|it| it.starts_with(BITNAMI_PREFIX));
        let mut environment = Self::default();
        for (name, value) in variables {
            let key = match (name.strip_prefix(BITNAMI_PREFIX), name.strip_prefix(PREFIX)) {
                (Some(rest), _) => key_of(rest),
                (None, Some(rest)) if !is_bitnami => key_of(rest),
                (None, Some(rest)) if BITNAMI_SHORT_NAMES.contains(&name.as_str()) => {
                    let key = key_of(rest);
                    if variables.contains_key(&format!("{BITNAMI_PREFIX}{rest}")) {
                        continue;
                    }
                    key
                }
                _ => continue,
            };
            environment.names.insert(key.clone(), name.clone());
            environment.properties.insert(key, value.trim().into());
        }
        let id_names: &[&str] = if is_bitnami {
            &["KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"]
        } else {
            &["CLUSTER_ID"]
        };
        for name in id_names {
            if let Some(id) = variables.get(*name)
                && !id.trim().is_empty()
            {
                let found = (name.to_string(), id.trim().to_string());
                environment.cluster_id.get_or_insert(found);
            }
        }
        environment
    }
}

/// One underscore is a dot, two are an underscore, and three are a hyphen.
fn key_of(name: &str) -> String {
    let dotted = name.to_lowercase().replace('_', ".");
    dotted.replace("...", "-").replace("..", "_")
}

/// The variables of an env file, as Docker, systemd and a shell read one. `None` if the text sets
/// no variable of Kafka's, or has settings under their own names, and so is a properties file.
pub fn parse_env_file(text: &str) -> Option<Variables> {
    let mut variables = Variables::new();
    for line in text.lines().map(str::trim) {
        let line = line.strip_prefix("export ").unwrap_or(line).trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = match line.split_once('=') {
            Some((name, value)) => (name.trim_end(), value_of(value.trim_start())),
            // Docker takes the value from the host, which is unknown here.
            None => (line, format!("${{{line}}}")),
        };
        if OWN_NAMES.contains(&name) {
            return None;
        }
        variables.insert(name.into(), value);
    }
    if !variables.keys().any(|name| name.starts_with(PREFIX)) {
        return None;
    }
    Some(variables)
}

/// Every server.properties has one of these.
const OWN_NAMES: [&str; 6] = [
    "log.dirs",
    "log.dir",
    "node.id",
    "broker.id",
    "process.roles",
    "zookeeper.connect",
];

/// Takes off the quotes, or else a comment at the end.
fn value_of(text: &str) -> String {
    for quote in ['\'', '"'] {
        if let Some((inner, _)) = text
            .strip_prefix(quote)
            .and_then(|it| it.rsplit_once(quote))
        {
            return mark_unknown(inner);
        }
    }
    mark_unknown(text.split_once(" #").map_or(text, |(value, _)| value))
}

/// Kafka writes a value from elsewhere as `${NAME}`, and a shell may leave out the braces.
fn mark_unknown(value: &str) -> String {
    if value.contains('$') && !value.contains("${") {
        return format!("${{{value}}}");
    }
    value.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Environment {
        Environment::of(&parse_env_file(text).unwrap())
    }

    #[test]
    fn underscores_become_dots_underscores_and_hyphens() {
        let found =
            read("# a\r\nexport KAFKA_A_B__C___D='1 # 2'\r\n\r\nCLUSTER_ID=x # y\r\nPATH=/");
        assert_eq!(
            found.properties,
            [("a.b_c-d".into(), "1 # 2".into())].into()
        );
        assert_eq!(found.cluster_id, Some(("CLUSTER_ID".into(), "x".into())));
    }

    #[test]
    fn of_bitnamis_variables_only_the_settings_count() {
        let found = read("KAFKA_CFG_NODE_ID=2\nKAFKA_LOG_DIR=/logs\nKAFKA_KRAFT_CLUSTER_ID=x");
        assert_eq!(found.properties, [("node.id".into(), "2".into())].into());
        assert_eq!(found.names["node.id"], "KAFKA_CFG_NODE_ID");
        assert_eq!(found.cluster_id.unwrap().1, "x");
    }

    #[test]
    fn a_value_from_elsewhere_stays_unknown() {
        let found = read("KAFKA_NODE_ID\nKAFKA_LOG_DIRS=$HOME/data");
        assert!(found.properties.values().all(|it| it.contains("${")));
    }

    #[test]
    fn a_properties_file_is_no_env_file() {
        assert!(parse_env_file("node.id=1\nKAFKA_OPTS=x").is_none());
        assert!(parse_env_file("log.retention.ms=1").is_none());
    }
}
