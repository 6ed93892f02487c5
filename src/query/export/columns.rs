//! The types of the decoded columns. They have to be known before the first row is written, and
//! only the records tell which schemas they use. So those are read once or twice beforehand.

use std::collections::BTreeSet;

use crate::decode::shape::Shape;
use crate::decode::trial::Trial;
use crate::decode::{Lens, Used};
use crate::format::record::Record;
use crate::query::layout::{Item, Layout, Misread, Shown};

/// In a shared type, each row costs a null in every column of the other topics.
pub const MOST_SHARED_COLUMNS: usize = 1000;

/// Reads the records of an export without a word.
pub trait Preview {
    /// Lays out the records of each topic that `layout` gives a layout for, and hands the items to
    /// `each`. A topic is told by its number.
    fn pass<T: Item, L: Layout<T>>(
        &self,
        layout: impl Fn(usize) -> Option<L>,
        each: impl FnMut(usize, &[T]),
    );
}

/// Whether the topics of an export have the same columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// pyarrow and polars take the columns of the first file for those of all.
    OneType,
    TypePerTopic,
}

/// The types that were chosen.
#[derive(Default)]
pub struct Columns {
    /// For each topic, the type for each of its lenses.
    pub shapes: Vec<Vec<Shape>>,
    /// The same, as they would be for each topic alone.
    pub own_shapes: Vec<Vec<Shape>>,
    /// The fields that are text or JSON only because topics differ in them.
    pub clashes: BTreeSet<String>,
    /// Whether one type was asked for, and would have had too many columns.
    pub is_too_wide: bool,
}

/// Chooses the types. `topics` has the lenses of each topic, which are for the same sides in all.
pub fn choose(topics: &[Vec<Lens>], sharing: Sharing, preview: &impl Preview) -> Columns {
    let own = own_shapes(topics, preview);
    let mut columns = Columns {
        own_shapes: own.clone(),
        ..Columns::default()
    };
    if sharing == Sharing::OneType && topics.len() > 1 {
        if let Some(shared) = shared_shapes(&own) {
            let mut shared = [shared];
            try_values(&mut shared, |_| 0, topics, preview);
            let [shared] = shared;
            columns.clashes = clashes(&topics[0], &own, &shared);
            columns.shapes = vec![shared; topics.len()];
            return columns;
        }
        columns.is_too_wide = true;
    }
    columns.shapes = own;
    try_values(&mut columns.shapes, |topic| topic, topics, preview);
    columns
}

/// Each topic's types, from the schemas that its records use.
fn own_shapes(topics: &[Vec<Lens>], preview: &impl Preview) -> Vec<Vec<Shape>> {
    let mut used: Vec<[BTreeSet<Used>; 2]> = vec![Default::default(); topics.len()];
    let layout = |topic: usize| {
        let lenses = &topics[topic];
        if !lenses.iter().any(|lens| lens.types_can_differ()) {
            return None;
        }
        Some(UseLayout(lenses))
    };
    preview.pass(layout, |topic, notes| {
        for &Note(lens, kind) in notes {
            used[topic][lens].insert(kind);
        }
    });
    let mut shapes = Vec::new();
    for (lenses, used) in topics.iter().zip(&used) {
        shapes.push(
            lenses
                .iter()
                .zip(used)
                .map(|(lens, used)| lens.shape(used))
                .collect(),
        );
    }
    shapes
}

/// `None` if they would have too many columns.
fn shared_shapes(own: &[Vec<Shape>]) -> Option<Vec<Shape>> {
    let mut shared = vec![Shape::Null; own[0].len()];
    let mut widest = 0;
    for shapes in own {
        for (so_far, shape) in shared.iter_mut().zip(shapes) {
            *so_far = std::mem::take(so_far).merge_topics(shape.clone());
            widest = widest.max(shape.columns());
            if so_far.columns() > widest + MOST_SHARED_COLUMNS {
                return None;
            }
        }
    }
    Some(shared)
}

fn clashes(lenses: &[Lens], own: &[Vec<Shape>], shared: &[Shape]) -> BTreeSet<String> {
    let mut clashes = BTreeSet::new();
    for (place, lens) in lenses.iter().enumerate() {
        let column = format!("{}_decoded", lens.side.name());
        let shared = shared[place].clone().settled();
        for shapes in own {
            let own = shapes[place].clone().settled();
            own.find_lost_types(&shared, &column, &mut clashes);
        }
    }
    clashes
}

/// Decides the columns that only values can. `types_of` gives the place of a topic's in `types`.
fn try_values(
    types: &mut [Vec<Shape>],
    types_of: impl Fn(usize) -> usize,
    topics: &[Vec<Lens>],
    preview: &impl Preview,
) {
    let trials: Vec<Vec<Trial>> = types
        .iter()
        .map(|shapes| shapes.iter().map(Trial::of).collect())
        .collect();
    let mut misfits: Vec<[BTreeSet<usize>; 2]> = vec![Default::default(); types.len()];
    let layout = |topic: usize| {
        let trials = &trials[types_of(topic)];
        if trials.iter().all(Trial::is_empty) {
            return None;
        }
        let lenses = &topics[topic];
        Some(TrialLayout { lenses, trials })
    };
    preview.pass(layout, |topic, notes| {
        for &Note(lens, column) in notes {
            misfits[types_of(topic)][lens].insert(column);
        }
    });
    for (place, shapes) in types.iter_mut().enumerate() {
        for (lens, shape) in shapes.iter_mut().enumerate() {
            trials[place][lens].decide(shape, &misfits[place][lens]);
        }
    }
}

/// What a scanning thread passes on: the place of a lens, and what it met.
#[derive(PartialEq)]
struct Note<T>(usize, T);

impl<T: Send> Item for Note<T> {}

#[inline]
fn add_note<T: PartialEq>(out: &mut Vec<Note<T>>, note: Note<T>) {
    // Most records are like the one before, which left a note for its key and one for its value.
    if !out[out.len().saturating_sub(2)..].contains(&note) {
        out.push(note);
    }
}

/// Notes the types that keys and values have.
struct UseLayout<'a>(&'a [Lens<'a>]);

impl Layout<Note<Used>> for UseLayout<'_> {
    #[inline]
    fn record(&self, out: &mut Vec<Note<Used>>, _: Shown, record: &Record) -> Result<(), Misread> {
        for (place, lens) in self.0.iter().enumerate() {
            if let Some(used) = lens.used(record) {
                add_note(out, Note(place, used));
            }
        }
        Ok(())
    }
}

/// Notes the undecided columns that keys and values do not fit.
struct TrialLayout<'a> {
    lenses: &'a [Lens<'a>],
    trials: &'a [Trial],
}

impl Layout<Note<usize>> for TrialLayout<'_> {
    fn record(&self, out: &mut Vec<Note<usize>>, _: Shown, record: &Record) -> Result<(), Misread> {
        for (place, trial) in self.trials.iter().enumerate() {
            let mut sink = trial.sink();
            // A record that does not decode puts nothing in the columns.
            if !trial.is_empty()
                && matches!(self.lenses[place].read(record, &mut sink), Some(Ok(_)))
            {
                for column in sink.misfits {
                    add_note(out, Note(place, column));
                }
            }
        }
        Ok(())
    }
}
