//! The answer to "what happened?": deleted topics and how to save them, partitions without a
//! leader, the latest changes, and then the state.

use std::path::Path;

use super::offline::Offline;
use super::{Deleted, Item};
use crate::problem::shell_path;
use crate::render::screen::Align::{Left, Right};
use crate::render::screen::Screen;
use crate::render::words::{counted, joined, listed, second, short_bytes};
use crate::render::{Report, kafka_tools};
use crate::state::account::Account;
use crate::state::history::{Change, What};
use crate::state::secrets::public_settings;
use crate::store::parent_of;

const LATEST_CHANGES: usize = 5;
/// Of the topics that have left nothing on these disks.
const LATEST_DELETIONS: usize = 2;
const MOST_TOPIC_NAMES: usize = 40;

/// All that `metadata` has to say.
pub struct Answer<'a> {
    pub account: &'a Account,
    pub items: &'a [Item<'a>],
    /// The latest first.
    pub deleted: &'a [Deleted<'a>],
    /// Oldest first.
    pub changes: &'a [&'a Change],
    pub offline: &'a Offline<'a>,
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
            format!(
                "{size} of it are still here, and a running broker will erase them. To keep them, \
                 move them now:"
            ),
        );
        rescue(deleted, screen);
    }
    let settings = public_settings(&deleted.deleted.settings, true);
    if deleted.is_recreated {
        let mut text = "A topic of that name was created again, with another id.".to_string();
        if !settings.is_empty() {
            let pairs = settings.iter().map(|(key, value)| format!("{key}={value}"));
            text += &format!(" The old one had {}.", joined(pairs, " "));
        }
        screen.say(1, text);
    } else {
        let pairs = settings.iter().map(|(key, value)| (&**key, &**value));
        let partitions = topic.partitions.len();
        let replicas = topic.replication_factor();
        screen.say(1, "To create it again, empty and with the same settings:");
        screen.command(
            2,
            &kafka_tools::create_topic(&topic.name, partitions, replicas, pairs),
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
    /// Puts the whole answer on a screen, with what cannot wait first.
    pub fn show(&self, screen: &mut Screen) {
        let (left, gone): (Vec<_>, Vec<_>) = self
            .deleted
            .iter()
            .partition(|deleted| !deleted.remains.is_empty());
        for deleted in &left {
            explain(deleted, screen);
        }
        self.being_deleted(screen);
        self.offline.show(screen);
        self.deleted_for_good(&gone, screen);
        self.changes(screen);
        self.state(screen);
        if !left.is_empty() {
            let names = left.iter().map(|it| &it.deleted.topic.name);
            let names = listed(names, LATEST_CHANGES);
            screen.repeat_if_long(format!(
                "Deleted, and can still be saved: {names}. The command is at the top."
            ));
        }
    }

    fn being_deleted(&self, screen: &mut Screen) {
        let mut names = Vec::new();
        for item in self.items {
            if let Item::Topic {
                topic,
                is_being_deleted: true,
                ..
            } = item
            {
                names.push(&topic.name);
            }
        }
        if !names.is_empty() {
            let names = listed(names, MOST_TOPIC_NAMES);
            screen.say(
                0,
                format!(
                    "Marked for deletion: {names}. The brokers erase that data once they run. To \
                     keep it, copy its directories first."
                ),
            );
            screen.gap();
        }
    }

    fn deleted_for_good(&self, gone: &[&Deleted], screen: &mut Screen) {
        let mut count = gone.len();
        if !self.is_narrow && !self.has_all_changes {
            count = count.min(LATEST_DELETIONS);
        }
        let (latest, earlier) = gone.split_at(count);
        for deleted in latest {
            explain(deleted, screen);
        }
        if !earlier.is_empty() {
            let names = earlier.iter().map(|it| &it.deleted.topic.name);
            let names = listed(names, MOST_TOPIC_NAMES);
            screen.say(0, format!("Deleted earlier: {names}."));
            screen.gap();
        }
    }

    /// Offers to take back the last change to a topic's setting, if that change still holds.
    fn offer_undo(&self, shown: &[&Change], screen: &mut Screen) {
        for change in shown.iter().rev() {
            let What::Setting {
                is_topic: true,
                resource,
                key,
                new,
                ..
            } = &change.what
            else {
                continue;
            };
            let settings = self.account.cluster.topic_settings.get(resource);
            let present = settings.and_then(|settings| settings.get(key));
            if let Some([old, _]) = change.public_values()
                && self.account.cluster.topic(resource).is_some()
                && present == new.as_ref()
            {
                screen.say(
                    0,
                    format!(
                        "If the change to {key} of {resource} was a mistake, this takes it back:"
                    ),
                );
                screen.command(2, &kafka_tools::alter_topic(resource, key, old));
            }
            return;
        }
    }

    fn changes(&self, screen: &mut Screen) {
        let Some((_, since)) = self.account.history.first else {
            return;
        };
        let mut shown = self.changes.to_vec();
        if !self.has_all_changes {
            shown.sort_by_key(|change| std::cmp::Reverse((!is_routine(change), change.offset)));
            shown.truncate(LATEST_CHANGES);
            shown.sort_by_key(|change| change.offset);
        }
        if !shown.is_empty() {
            let is_zookeeper = self.account.cluster.from_zookeeper;
            let place = if is_zookeeper { "zxid" } else { "offset" };
            let row = |change: &&Change| {
                let place = match is_zookeeper {
                    true => format!("{:#x}", change.offset.0),
                    false => change.offset.to_string(),
                };
                [change.when(), place, change.sentence()]
            };
            let titles = [
                ("time (UTC)", Left),
                (place, Right),
                ("what happened", Left),
            ];
            screen.columns(titles, shown.iter().map(row));
        }
        self.offer_undo(&shown, screen);
        let count = counted(self.changes.len(), "change");
        let mut text = format!("The log has {count} since {}.", second(since));
        if shown.len() < self.changes.len() {
            text += " --history lists them all.";
        }
        screen.say(0, text);
        screen.gap();
    }

    fn state(&self, screen: &mut Screen) {
        let mut features = Vec::new();
        let mut topics = Vec::new();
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
            let count = counted(topics.len(), "topic");
            screen.item(1, format!("{count}: {}", listed(topics, MOST_TOPIC_NAMES)));
            screen.say(
                0,
                "--topic NAME or --format table shows settings and partitions.",
            );
        }
    }
}
