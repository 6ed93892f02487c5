//! The answer to "what happened?": deleted topics and how to save them, the latest changes, and then the state.

use std::path::Path;

use super::{Deleted, Item, public};
use crate::problem::shell_path;
use crate::render::screen::Align::{Left, Right};
use crate::render::screen::Screen;
use crate::render::words::{counted, joined, listed, second, short_bytes};
use crate::render::{Report, kafka_tools};
use crate::state::cluster::Cluster;
use crate::state::history::{Change, History, What};
use crate::store::parent_of;

const LATEST_CHANGES: usize = 5;
/// Of the topics that have left nothing on these disks.
const LATEST_DELETIONS: usize = 2;
const MOST_TOPIC_NAMES: usize = 40;

pub struct Answer<'a> {
    pub cluster: &'a Cluster,
    pub history: &'a History,
    pub items: &'a [Item<'a>],
    /// The latest first.
    pub deleted: &'a [Deleted<'a>],
    /// Oldest first.
    pub changes: &'a [&'a Change],
    /// Whether topics were named, so that each is shown with its partitions.
    pub is_narrow: bool,
    pub has_all_changes: bool,
}

/// Moves the directories beside their log directory, which is most likely on the same disk.
fn rescue(deleted: &Deleted, screen: &mut Screen) {
    for same_disk in deleted
        .remains
        .chunk_by(|a, b| a.dir.parent() == b.dir.parent())
    {
        let log_dir = parent_of(&same_disk[0].dir);
        let name = log_dir
            .file_name()
            .map_or("data".into(), |name| name.to_string_lossy());
        let refuge = shell_path(&parent_of(&log_dir).join(Path::new(&format!("{name}-rescued"))));
        let dirs = joined(
            same_disk.iter().map(|remains| shell_path(&remains.dir)),
            " ",
        );
        screen.command(2, &format!("mkdir -p {refuge} && mv {dirs} {refuge}/"));
    }
}

fn explain(deleted: &Deleted, screen: &mut Screen) {
    let topic = &deleted.deleted.topic;
    screen.say(0, deleted.text());
    if deleted.remains.is_empty() {
        screen.say(
            1,
            "None of its data is in these paths. Another broker, or a backup, may have some.",
        );
    } else {
        let size = short_bytes(deleted.remains.iter().map(|remains| remains.bytes).sum());
        screen.say(
            1,
            format!("{size} of it are still here, and a running broker will erase them. To keep them, move them now:"),
        );
        rescue(deleted, screen);
    }
    let settings = public(Some(&deleted.deleted.settings), true);
    if deleted.is_recreated {
        let had = joined(
            settings
                .iter()
                .filter_map(|(key, value)| Some(format!(" {key}={}", (*value)?))),
            "",
        );
        let had = if had.is_empty() {
            had
        } else {
            format!(" The old one had{had}.")
        };
        screen.say(
            1,
            format!("A topic of that name was created again, with another id.{had}"),
        );
    } else {
        let replicas = topic
            .partitions
            .values()
            .map(|assignment| assignment.replicas.len())
            .max()
            .unwrap_or(1);
        let settings = settings
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)));
        screen.say(1, "To create it again, empty and with the same settings:");
        screen.command(
            2,
            &kafka_tools::create_topic(&topic.name, topic.partitions.len(), replicas, settings),
        );
    }
    screen.gap();
}

/// Brokers come and go, and topics are created, far more often than anything goes wrong.
fn is_routine(change: &Change) -> bool {
    matches!(
        change.what,
        What::BrokerRegistered(_) | What::BrokerFenced(_) | What::TopicCreated { .. }
    )
}

impl Answer<'_> {
    fn deletions(&self, screen: &mut Screen) {
        let (left, gone): (Vec<_>, Vec<_>) = self
            .deleted
            .iter()
            .partition(|deleted| !deleted.remains.is_empty());
        let count = if self.is_narrow || self.has_all_changes {
            gone.len()
        } else {
            LATEST_DELETIONS.min(gone.len())
        };
        left.iter()
            .chain(&gone[..count])
            .for_each(|deleted| explain(deleted, screen));
        if count < gone.len() {
            let names = listed(
                gone[count..]
                    .iter()
                    .map(|deleted| &deleted.deleted.topic.name),
                MOST_TOPIC_NAMES,
            );
            screen.say(0, format!("Deleted earlier: {names}."));
            screen.gap();
        }
    }

    /// The command that takes back the last change to a topic's setting, if that change still holds.
    fn undo(&self, shown: &[&Change], screen: &mut Screen) -> Option<()> {
        let change = shown
            .iter()
            .rfind(|change| matches!(change.what, What::Setting { is_topic: true, .. }))?;
        let (
            What::Setting {
                resource, key, new, ..
            },
            [old, _],
        ) = (&change.what, change.public_values()?)
        else {
            return None;
        };
        self.cluster
            .topic_settings
            .get(resource)
            .filter(|settings| settings.get(key) == new.as_ref())?;
        screen.say(
            0,
            format!("If the change to {key} of {resource} was a mistake, this takes it back:"),
        );
        screen.command(2, &kafka_tools::alter_topic(resource, key, old));
        Some(())
    }

    fn changes(&self, screen: &mut Screen) {
        let Some((_, since)) = self.history.first else {
            return;
        };
        let mut shown = self.changes.to_vec();
        if !self.has_all_changes {
            shown.sort_by_key(|change| std::cmp::Reverse((!is_routine(change), change.offset)));
            shown.truncate(LATEST_CHANGES);
            shown.sort_by_key(|change| change.offset);
        }
        let row = |change: &&Change| [change.when(), change.offset.to_string(), change.sentence()];
        if !shown.is_empty() {
            screen.columns(
                [
                    ("time (UTC)", Left),
                    ("offset", Right),
                    ("what happened", Left),
                ],
                shown.iter().map(row),
            );
        }
        self.undo(&shown, screen);
        let more = if shown.len() < self.changes.len() {
            " --history lists them all."
        } else {
            ""
        };
        screen.say(
            0,
            format!(
                "The log has {} since {}.{more}",
                counted(self.changes.len(), "change"),
                second(since)
            ),
        );
        screen.gap();
    }

    pub fn show(&self, screen: &mut Screen) {
        self.deletions(screen);
        self.changes(screen);
        let (mut features, mut topics) = (Vec::new(), Vec::new());
        for item in self.items {
            match item {
                Item::Cluster(..) => screen.say(0, item.text()),
                Item::Feature(name, level) => features.push(format!("{name}={level}")),
                Item::Topic { topic, .. } if !self.is_narrow => topics.push(&topic.name),
                Item::Partition(..) if !self.is_narrow => {}
                Item::Topic { .. } => screen.item(0, item.text()),
                _ => screen.item(1, item.text()),
            }
        }
        if !features.is_empty() {
            screen.item(1, format!("features: {}", features.join(" ")));
        }
        if !topics.is_empty() {
            screen.item(
                1,
                format!(
                    "{}: {}",
                    counted(topics.len(), "topic"),
                    listed(topics, MOST_TOPIC_NAMES)
                ),
            );
            screen.say(
                0,
                "--topic NAME or --format table shows settings and partitions.",
            );
        }
        let left = self
            .deleted
            .iter()
            .filter(|it| !it.remains.is_empty())
            .map(|it| &it.deleted.topic.name);
        if let Some(names) = Some(listed(left, LATEST_CHANGES)).filter(|names| !names.is_empty()) {
            screen.repeat_if_long(format!(
                "Deleted, and can still be saved: {names}. The command is at the top."
            ));
        }
    }
}
