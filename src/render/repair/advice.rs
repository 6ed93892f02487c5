//! What a person has to do besides the steps, with the commands to paste.

use crate::format::meta::Properties;
use crate::lines::{JsonLine, changing};
use crate::plan::advice::Advice;
use crate::problem::{Fix, Problem, shell_word};
use crate::render::screen::Screen;
use crate::render::words::joined;
use crate::render::{Report, kafka_tools, quorum};
use crate::types::NodeId;

/// Some sentences, and the commands that they lead up to.
type Paragraph = (String, Vec<String>);

fn name(advice: &Advice) -> &'static str {
    match advice {
        Advice::CreateTopic { .. } => "create_topic",
        Advice::NotAssigned { .. } => "not_assigned",
        Advice::Expires { .. } => "retention",
        Advice::OtherReplicas { .. } => "other_replicas",
        Advice::Replicate { .. } => "replicate",
        Advice::GroupOffsets { .. } => "group_offsets",
        Advice::MetadataIsBlocked(_) => "metadata_blocked",
        Advice::AfterRecovery(_) => "after_metadata_recovery",
        Advice::SaveTail(_) => "save_tail",
        Advice::Told { name, .. } => name,
    }
}

fn paragraphs(advice: &Advice) -> Vec<Paragraph> {
    match advice {
        Advice::CreateTopic {
            topic,
            partitions,
            replicas,
            node,
            settings,
            is_compacted,
        } => {
            let mut settings = settings.clone();
            let mut doubt = "";
            if settings.is_none() {
                doubt = " Its old settings are unknown, and it may have had more partitions.";
            }
            if *is_compacted {
                let settings = settings.get_or_insert_default();
                settings.insert("cleanup.policy".into(), "compact".into());
            }
            create_topic(
                topic,
                *partitions,
                *replicas,
                *node,
                &settings.unwrap_or_default(),
                doubt,
            )
        }
        Advice::NotAssigned { name, replicas } if replicas.is_empty() => {
            let topic = &name.topic;
            let number = name.partition;
            let words =
                format!("Topic {topic} has no partition {number} yet. Add it, and run this again.");
            vec![(
                words,
                vec![kafka_tools::add_partitions(topic, number as usize + 1)],
            )]
        }
        Advice::NotAssigned { name, replicas } => {
            let brokers = joined(replicas, " and ");
            let words =
                format!("{name} is not assigned to this broker. Restore it on broker {brokers}.");
            vec![(words, Vec::new())]
        }
        Advice::Expires { topic, is_certain } => vec![expires(topic, *is_certain)],
        Advice::OtherReplicas { topic, replicas } => {
            let words = format!(
                "{topic} also has replicas on broker {}. Restore it there too before you start any \
                 of them: an empty leader would make this copy truncate itself. To keep those \
                 brokers running, make the topic with one replica on this broker instead, restore \
                 it, and reassign it afterwards.",
                joined(replicas, " and ")
            );
            vec![(words, Vec::new())]
        }
        Advice::Replicate { moves } => {
            let words = "This broker has the only replica. Once it runs with the restored records, \
                give the topic its old replicas back. They then fetch the records from it.";
            vec![(words.into(), vec![kafka_tools::reassign(moves)])]
        }
        Advice::GroupOffsets { topic } => {
            let words = format!(
                "The records of {topic} keep their offsets, so a group can go on where it was. \
                 Save its offsets with `kdump groups OLD_LOG_DIR --topic {} --group GROUP \
                 --removed --format csv > offsets.csv`, and put them back once the broker runs.",
                shell_word(topic)
            );
            vec![(
                words,
                vec![kafka_tools::reset_offsets_from_file("GROUP", "offsets.csv")],
            )]
        }
        Advice::SaveTail(problem) => vec![save_tail(problem)],
        Advice::MetadataIsBlocked(obstacle) => vec![(quorum::obstacle(obstacle), Vec::new())],
        Advice::AfterRecovery(recovery) => quorum::afterwards(recovery),
        Advice::Told {
            message, commands, ..
        } => vec![(message.clone(), commands.clone())],
    }
}

fn create_topic(
    topic: &str,
    partitions: usize,
    replicas: Option<usize>,
    node: Option<NodeId>,
    settings: &Properties,
    doubt: &str,
) -> Vec<Paragraph> {
    let settings = || settings.iter().map(|(key, value)| (&key[..], &value[..]));
    let replicas = replicas.unwrap_or(1);
    let as_it_was = kafka_tools::create_topic(topic, partitions, replicas, settings());
    let words = format!(
        "The cluster has no topic {topic}. Start the broker, make the topic, stop the broker, and \
         run this again.{doubt}"
    );
    let node = match node {
        Some(node) if replicas > 1 => node,
        _ => return vec![(words, vec![as_it_was])],
    };
    let here = format!(
        "{words} It had {replicas} replicas. This makes it on broker {node} alone, so that the \
         other brokers can keep running. You add the replicas after the restore."
    );
    let everywhere = format!(
        "Or make it with {replicas} replicas at once. Then stop all of their brokers, and restore \
         on each before you start any."
    );
    let on_one = kafka_tools::create_topic_on(topic, partitions, node, settings());
    vec![(here, vec![on_one]), (everywhere, vec![as_it_was])]
}

fn save_tail(problem: &Problem) -> Paragraph {
    let mut words = format!("{}: {}", problem.file.display(), problem.message());
    let mut commands = Vec::new();
    if let Fix::ByHand(remedy) = problem.fix() {
        let (sentences, command) = remedy.split_once("Run: ").unwrap_or((&remedy, ""));
        words = format!("{words} {}", sentences.trim_end());
        if !command.is_empty() {
            commands.push(command.into());
        }
    }
    (words, commands)
}

fn expires(topic: &str, is_certain: bool) -> Paragraph {
    let when = if is_certain {
        "Retention would"
    } else {
        "Unless server.properties keeps records longer than Kafka's default of 7 days, retention \
         would"
    };
    let words = format!(
        "{when} delete records of {topic} as soon as the broker starts. Before you restore, with \
         the broker running, turn it off."
    );
    let unlimited = [("retention.ms", "-1"), ("retention.bytes", "-1")];
    (words, vec![kafka_tools::alter_settings(topic, &unlimited)])
}

impl Report for Advice {
    fn json(&self) -> JsonLine {
        let paragraphs = paragraphs(self);
        let commands: Vec<_> = paragraphs
            .iter()
            .flat_map(|(_, commands)| commands)
            .collect();
        JsonLine::of(&changing::Advice {
            advice: name(self),
            blocking: self.is_blocking(),
            message: joined(paragraphs.iter().map(|(words, _)| words), " "),
            command: if commands.is_empty() {
                None
            } else {
                Some(joined(commands, "\n"))
            },
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let mut needs_bootstrap = false;
        for (words, commands) in paragraphs(self) {
            screen.say(0, words);
            for command in commands {
                needs_bootstrap |= command.contains("$BOOTSTRAP");
                screen.command(1, &command);
            }
        }
        if needs_bootstrap {
            screen.say(0, kafka_tools::BOOTSTRAP_HINT);
        }
    }
}
