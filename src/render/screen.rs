//! Text for people: sentences that wrap to the terminal, and commands that never do.

use textwrap::core::Word;
use unicode_width::UnicodeWidthStr;

use super::buffer::harmless;

/// Longer lines are hard to read, however wide the terminal is.
const WIDEST_TEXT: usize = 120;
const GAP: &str = "  ";
/// A line never breaks between a number and one of these.
const UNITS: [&str; 5] = ["KiB", "MiB", "GiB", "TiB", "UTC"];
/// The lines of the smallest usual terminal.
const FIRST_SCREEN_LINES: usize = 24;
/// The least that is left of the last column beside the others. With less it goes below them.
const NARROWEST_LAST_COLUMN: usize = 16;
/// A name up to this long always stands beside the other columns.
const NARROWEST_FIRST_COLUMN: usize = 24;

/// Whatever is put on it is made harmless first, so a name cannot start a line or move the cursor.
pub struct Screen {
    /// `None` where the output is no terminal. Nothing wraps there, so `grep` finds sentences.
    width: Option<usize>,
    lines: Vec<String>,
}

/// The side of its column that a cell keeps to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// What may not be broken: a word, a number with its unit, or a command between backticks.
fn unbreakable(text: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut is_in_command = false;
    for (at, character) in text.char_indices() {
        let starts_word = character != ' ' && text[..at].ends_with(' ');
        let is_unit = UNITS.iter().any(|unit| text[at..].starts_with(unit));
        if starts_word && !is_in_command && !is_unit {
            words.push(Word::from(&text[start..at]));
            start = at;
        }
        if character == '`' {
            is_in_command = !is_in_command;
        }
    }
    if start < text.len() {
        words.push(Word::from(&text[start..]));
    }
    Box::new(words.into_iter())
}

impl Screen {
    /// An empty screen. Without a width, no line is wrapped.
    pub fn new(width: Option<usize>) -> Self {
        Self {
            width: width.map(|width| width.min(WIDEST_TEXT)),
            lines: Vec::new(),
        }
    }

    /// What `fill` says, unwrapped.
    pub fn plain(fill: impl FnOnce(&mut Self)) -> String {
        let mut screen = Self::new(None);
        fill(&mut screen);
        screen.lines.join("\n")
    }

    fn wrapped(&mut self, start: &str, hang: usize, text: &str) {
        let Some(width) = self.width else {
            let mut line = [start, text].concat();
            line.truncate(line.trim_end().len());
            return self.lines.push(line);
        };
        let hang = " ".repeat(hang);
        let options = textwrap::Options::new(width)
            .initial_indent(start)
            .subsequent_indent(&hang)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .word_separator(textwrap::WordSeparator::Custom(unbreakable))
            .break_words(false);
        self.lines.extend(
            textwrap::wrap(text, options)
                .iter()
                .map(|line| line.trim_end().into()),
        );
    }

    /// A paragraph, indented by `depth` steps.
    pub fn say(&mut self, depth: usize, text: impl AsRef<str>) {
        self.wrapped(
            &GAP.repeat(depth),
            depth * GAP.len(),
            &harmless(text.as_ref()),
        );
    }

    /// One of a list. If it wraps, the rest is indented further, so that its start stands out.
    pub fn item(&mut self, depth: usize, text: impl AsRef<str>) {
        self.wrapped(
            &GAP.repeat(depth),
            (depth + 2) * GAP.len(),
            &harmless(text.as_ref()),
        );
    }

    /// Text after a label, which has its own padding. If it wraps, the label stands out.
    pub fn labelled(&mut self, label: &str, text: impl AsRef<str>) {
        self.wrapped(label, label.len(), &harmless(text.as_ref()));
    }

    /// A command to paste, on one line of its own.
    pub fn command(&mut self, depth: usize, command: &str) {
        self.lines.push(GAP.repeat(depth) + &harmless(command));
    }

    /// An empty line between paragraphs.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    /// Columns without borders. The last one is text, and wraps. Nothing else is ever broken: a
    /// name in the first column that leaves the others no room gets a line of its own.
    pub fn columns<const N: usize>(
        &mut self,
        titles: [(&str, Align); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut table = vec![titles.map(|(title, _)| title.to_string())];
        for row in rows {
            table.push(row.map(|cell| harmless(&cell)));
        }
        let mut widths = [0; N];
        for row in &table {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        widths[N - 1] = widths[N - 1].min(NARROWEST_LAST_COLUMN);
        let room = self.width.unwrap_or(usize::MAX);
        let needed = |widths: &[usize]| widths.iter().sum::<usize>() + (N - 1) * GAP.len();
        if needed(&widths) > room && N > 1 {
            let left = room.saturating_sub(needed(&widths[1..]));
            let most = left.max(NARROWEST_FIRST_COLUMN);
            let firsts = table.iter().map(|row| row[0].width());
            widths[0] = firsts.filter(|width| *width <= most).max().unwrap_or(0);
        }
        let is_last_beside = needed(&widths) <= room;
        for mut row in table {
            if N > 1 && row[0].width() > widths[0] {
                self.lines.push(std::mem::take(&mut row[0]));
            }
            let mut start = String::new();
            for at in 0..N - 1 {
                let padding = " ".repeat(widths[at] - row[at].width());
                start += &match titles[at].1 {
                    Align::Left => [&row[at], &padding, GAP].concat(),
                    Align::Right => [&padding, &row[at], GAP].concat(),
                };
            }
            let last = &row[N - 1];
            if last.is_empty() {
                self.lines.push(start.trim_end().into());
            } else if is_last_beside || start.width() + last.width() <= room {
                self.wrapped(&start, start.width(), last);
            } else {
                self.lines.push(start.trim_end().into());
                self.say(2, last);
            }
        }
    }

    /// How many columns it has. `None` if nothing wraps.
    pub fn width(&self) -> Option<usize> {
        self.width
    }

    /// Whether there is nothing to show.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Says it last if the start may have scrolled away, so that it is next to the prompt too.
    pub fn repeat_if_long(&mut self, text: impl AsRef<str>) {
        if self.lines.len() > FIRST_SCREEN_LINES {
            self.gap();
            self.say(0, text);
        }
    }

    /// The lines so far, without a last newline. `None` if there are none.
    pub fn take(&mut self) -> Option<String> {
        self.lines.pop_if(|line| line.is_empty());
        if self.lines.is_empty() {
            return None;
        }
        Some(std::mem::take(&mut self.lines).join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_wrap_and_commands_do_not() {
        let mut screen = Screen::new(Some(20));
        screen.say(1, "the group a\nb reads my-long-topic-0");
        screen.command(1, "kdump groups /var/lib/kafka/data");
        assert_eq!(
            screen.take().unwrap(),
            "  the group a\\nb\n  reads\n  my-long-topic-0\n  kdump groups /var/lib/kafka/data"
        );
    }

    #[test]
    fn a_line_breaks_neither_before_a_unit_nor_in_a_quoted_command() {
        let mut screen = Screen::new(Some(12));
        screen.say(0, "It has 1234 MiB. Run `kdump repair 'a b'` now.");
        assert_eq!(
            screen.take().unwrap(),
            "It has\n1234 MiB.\nRun\n`kdump repair 'a b'`\nnow."
        );
    }

    #[test]
    fn columns_line_up_by_the_width_on_a_terminal() {
        let mut screen = Screen::new(Some(80));
        let rows = [["注文", "5", "x"], ["b", "12345", ""]].map(|row| row.map(String::from));
        screen.columns(
            [
                ("g", Align::Left),
                ("n", Align::Right),
                ("note", Align::Left),
            ],
            rows,
        );
        assert_eq!(
            screen.take().unwrap(),
            "g         n  note\n注文      5  x\nb     12345"
        );
    }
}
