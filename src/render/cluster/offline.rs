//! The partitions that have no leader, and which nodes can give them one.

use std::collections::BTreeMap;

use crate::render::screen::Align::Left;
use crate::render::screen::Screen;
use crate::render::words::{counted, joined, listed};
use crate::state::cluster::{Assignment, Cluster};
use crate::types::{NodeId, TopicPartition};

const MOST_ROWS: usize = 4;
const MOST_NAMES: usize = 2;

fn nodes(list: &[NodeId]) -> String {
    if list.is_empty() {
        return "-".into();
    }
    let mut sorted = list.to_vec();
    sorted.sort();
    joined(sorted, ",")
}

/// Partitions that wait for the same nodes share a row.
pub(super) fn show(
    cluster: &Cluster,
    offline: &[(TopicPartition, &Assignment)],
    screen: &mut Screen,
) {
    let is_all_down = !cluster.brokers.keys().any(|node| cluster.is_up(*node));
    // A lone broker that is stopped is no news, and leaves no choice.
    if offline.is_empty() || (is_all_down && cluster.brokers.len() <= 1) {
        return;
    }
    let count = counted(offline.len(), "partition");
    let state = if is_all_down {
        format!("No broker is up, which leaves {count} without a leader.")
    } else {
        format!("OFFLINE: {count} without a leader.")
    };
    screen.say(
        0,
        format!(
            "{state} Each gets one, and loses nothing, when a node starts that is in sync or an \
             eligible leader replica (ELR)."
        ),
    );
    let mut alike = BTreeMap::<[String; 3], Vec<&TopicPartition>>::new();
    for (name, assignment) in offline {
        let lists = [&assignment.isr, &assignment.elr, &assignment.last_known_elr];
        alike
            .entry(lists.map(|it| nodes(it)))
            .or_default()
            .push(name);
    }
    let mut rows = Vec::from_iter(alike);
    rows.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let titles = [
        ("in sync", Left),
        ("ELR", Left),
        ("last known ELR", Left),
        ("partitions", Left),
    ];
    let shown = rows.iter().take(MOST_ROWS).cloned();
    screen.columns(
        titles,
        shown.map(|([isr, elr, last], names)| [isr, elr, last, listed(names, MOST_NAMES)]),
    );
    if rows.len() > MOST_ROWS {
        screen.say(0, "--format table lists every partition.");
    }
    screen.gap();
}
