//! Lets `query::export::columns` read the chosen records, and tells the user what it decided.

use crate::cli::feed::Feed;
use crate::cli::session::Session;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::query::export::Extras;
use crate::query::export::columns::{self, Columns, MOST_SHARED_COLUMNS, Preview, Sharing};
use crate::query::layout::{Item, Layout};

const MOST_CLASHES_NAMED: usize = 5;

struct Chosen<'a> {
    topics: &'a [&'a [Partition]],
    feed: &'a Feed<'a>,
    reading: &'a Reading,
}

impl Preview for Chosen<'_> {
    fn pass<T: Item, L: Layout<T>>(
        &self,
        layout: impl Fn(usize) -> Option<L>,
        mut each: impl FnMut(usize, &[T]),
    ) {
        let mut feed = self.feed.clone();
        for (topic, partitions) in self.topics.iter().enumerate() {
            if layout(topic).is_none() {
                continue;
            }
            for partition in *partitions {
                let layout = || layout(topic).expect("this topic has a layout");
                feed.preview(partition, self.reading, layout, &mut |it| each(topic, it));
            }
        }
    }
}

/// Chooses the types for each topic's extras.
pub fn choose_columns(
    topics: &[&[Partition]],
    extras: &[Extras],
    sharing: Sharing,
    feed: &Feed,
    session: &mut Session,
) -> Columns {
    let lenses: Vec<_> = extras.iter().map(|it| it.decoded.clone()).collect();
    let chosen = Chosen {
        topics,
        feed,
        reading: &session.reading,
    };
    let columns = columns::choose(&lenses, sharing, &chosen);
    if !columns.clashes.is_empty() {
        let mut names: Vec<_> = columns.clashes.iter().map(String::as_str).collect();
        if names.len() > MOST_CLASHES_NAMED {
            names.truncate(MOST_CLASHES_NAMED);
            names.push("and more");
        }
        session.remark(&format!(
            "note: The topics have different types in {}. That is written as text or JSON, so that \
             all topics read as one table. To keep each topic's types, add --type-per-topic.",
            names.join(", ")
        ));
    }
    if columns.is_too_wide {
        session.remark(&format!(
            "note: One table of these topics would need more than {MOST_SHARED_COLUMNS} extra \
             columns, so each topic has its own. In pyarrow and polars, read one topic at a time."
        ));
    }
    columns
}
