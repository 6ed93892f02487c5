//! Tables, a page at a time so that a long one needs no more memory than a short one.

use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::buffer::harmless;

const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 1 << 20;
/// A column up to this wide, such as one of dates, is never wrapped.
const UNWRAPPED_CHARS: usize = 24;
/// A wider one is wrapped, but not to less than this, nor to less than its longest word.
const WRAPPED_CHARS: usize = 16;
const BORDER_CHARS: usize = 3;
/// Without borders, a column up to this wide may stand beside the others.
const ALIGNED_CHARS: usize = 40;
const GAP: &str = "  ";
/// The columns that hold a record's content. That has no words, so it may break anywhere.
const CONTENT_COLUMNS: [&str; 4] = ["key", "value", "headers", "record"];

/// The rows that have not been printed yet.
#[derive(Default)]
pub struct Pager {
    /// The terminal's width, to wrap at.
    width: Option<u16>,
    columns: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    held_bytes: usize,
}

impl Pager {
    /// Without a width, no cell is wrapped.
    pub fn new(width: Option<u16>) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    /// Gives the page so far if its columns were others.
    pub fn set_columns(&mut self, columns: &[&'static str]) -> Option<String> {
        let page = if self.columns == columns {
            None
        } else {
            self.take_page()
        };
        self.columns = columns.into();
        page
    }

    /// Gives the page if it is now full.
    pub fn push<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Option<String> {
        let row: Vec<_> = cells.map(harmless).collect();
        self.held_bytes += row.iter().map(String::len).sum::<usize>();
        self.rows.push(row);
        if self.rows.len() < PAGE_ROWS && self.held_bytes < PAGE_BYTES {
            return None;
        }
        self.take_page()
    }

    /// The rows so far. `None` if there are none.
    pub fn take_page(&mut self) -> Option<String> {
        if self.rows.is_empty() {
            return None;
        }
        // A terminal has no room to spare for a column that is empty.
        let is_shown = |at: &usize| {
            *at == 0 || self.width.is_none() || self.cells(*at).any(|cell| !cell.is_empty())
        };
        let columns: Vec<_> = (0..self.columns.len()).filter(is_shown).collect();
        let least_widths = columns
            .iter()
            .map(|at| self.least_width(*at) + BORDER_CHARS);
        let page = match self.width.map(usize::from) {
            Some(width) if 1 + least_widths.sum::<usize>() > width => self.folded(&columns, width),
            _ => self.table(&columns) + "\n",
        };
        self.rows.clear();
        self.held_bytes = 0;
        Some(page)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows
            .iter()
            .map(move |row| row.get(column).map_or("", String::as_str))
    }

    fn content_width(&self, column: usize) -> usize {
        self.cells(column)
            .chain([self.columns[column]])
            .map(|cell| cell.width())
            .max()
            .unwrap_or(0)
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.cells(column).all(|cell| {
            cell.starts_with(|c: char| c.is_ascii_digit() || c == '-') && cell.len() < 21
        })
    }

    fn is_content(&self, column: usize) -> bool {
        CONTENT_COLUMNS.contains(&self.columns[column])
    }

    /// How narrow a column can be made without breaking a name, a word or a number.
    fn least_width(&self, column: usize) -> usize {
        let width = self.content_width(column);
        if width <= UNWRAPPED_CHARS {
            return width;
        }
        if self.is_content(column) {
            return WRAPPED_CHARS;
        }
        let words = self.cells(column).flat_map(|cell| cell.split(' '));
        words
            .map(|word| word.width())
            .fold(WRAPPED_CHARS, usize::max)
    }

    /// For a terminal that cannot hold the table. The columns that fit stand side by side without
    /// borders, and the other cells follow under their own row, each after its title.
    fn folded(&self, columns: &[usize], width: usize) -> String {
        let mut aligned = Vec::new();
        let mut used = 0;
        for &column in columns {
            let own = self.content_width(column);
            used += own + GAP.len();
            if used > width + GAP.len() || (own > ALIGNED_CHARS && !aligned.is_empty()) {
                break;
            }
            aligned.push(Aligned {
                column,
                width: own,
                is_numeric: self.is_numeric(column),
            });
        }
        let mut lines = Vec::new();
        if !aligned.is_empty() {
            lines.push(side_by_side(&aligned, &self.columns));
        }
        for row in &self.rows {
            if !aligned.is_empty() {
                lines.push(side_by_side(&aligned, row));
            }
            lines.extend(self.below(row, &columns[aligned.len()..], width));
        }
        lines.join("\n") + "\n\n"
    }

    /// The lines for those cells of a row that have no column.
    fn below(&self, row: &[String], columns: &[usize], width: usize) -> Vec<String> {
        let indent = GAP.repeat(2);
        let mut lines = Vec::<String>::new();
        for &column in columns {
            let text = match (
                self.columns[column],
                row.get(column).map_or("", String::as_str),
            ) {
                (_, "") => continue,
                ("", cell) => cell.to_string(),
                (title, cell) => format!("{title}: {cell}"),
            };
            if let Some(last) = lines.last_mut()
                && last.width() + GAP.len() + text.width() <= width
            {
                last.extend([GAP, &text]);
                continue;
            }
            let options = textwrap::Options::new(width)
                .initial_indent(&indent)
                .subsequent_indent(&indent)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .break_words(self.is_content(column));
            lines.extend(textwrap::wrap(&text, options).into_iter().map(String::from));
        }
        lines
    }

    /// The width of each column. Those that can wrap share the room that the others leave.
    fn widths(&self, columns: &[usize], width: usize) -> Vec<usize> {
        let wanted: Vec<_> = columns.iter().map(|at| self.content_width(*at)).collect();
        let mut widths: Vec<_> = columns.iter().map(|at| self.least_width(*at)).collect();
        let used = 1 + widths
            .iter()
            .map(|width| width + BORDER_CHARS)
            .sum::<usize>();
        for _ in used..width {
            let cramped = (0..widths.len()).filter(|at| widths[*at] < wanted[*at]);
            let Some(narrowest) = cramped.min_by_key(|at| widths[*at]) else {
                break;
            };
            widths[narrowest] += 1;
        }
        widths
    }

    fn table(&self, columns: &[usize]) -> String {
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED);
        table.set_header(columns.iter().map(|column| self.columns[*column]));
        for (shown, &column) in table.column_iter_mut().zip(columns) {
            if self.is_numeric(column) {
                shown.set_cell_alignment(CellAlignment::Right);
            }
        }
        if let Some(width) = self.width {
            let widths = self.widths(columns, width.into());
            for (shown, width) in table.column_iter_mut().zip(widths) {
                let padded = width as u16 + shown.padding_width();
                shown.set_constraint(ColumnConstraint::Absolute(Width::Fixed(padded)));
            }
        }
        for row in &self.rows {
            let cells = columns
                .iter()
                .map(|at| row.get(*at).map_or("", String::as_str));
            table.add_row(cells);
        }
        table.to_string()
    }
}

/// A column of a table without borders.
struct Aligned {
    column: usize,
    width: usize,
    is_numeric: bool,
}

fn side_by_side(aligned: &[Aligned], row: &[impl AsRef<str>]) -> String {
    let mut line = String::new();
    for place in aligned {
        let text = row.get(place.column).map_or("", AsRef::as_ref);
        let padding = " ".repeat(place.width - text.width());
        if place.is_numeric {
            line.extend([&padding, text, GAP]);
        } else {
            line.extend([text, &padding, GAP]);
        }
    }
    line.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_wraps_text_and_not_times() {
        let (time, value) = ("2021-01-14T12:58:47.000Z", "x".repeat(100));
        let mut pager = Pager {
            width: Some(45),
            ..Pager::default()
        };
        pager.set_columns(&["time (UTC)", "value"]);
        pager.push([time, &value].into_iter());
        let page = pager.take_page().unwrap();
        assert!(
            page.contains(time) && page.lines().all(|line| line.chars().count() <= 45),
            "{page}"
        );
    }

    #[test]
    fn no_name_or_number_is_broken() {
        let name = "com.example.payments.settlement-requests.v2-17";
        let note = "It holds 1234567890123 bytes beyond its retention";
        for width in 20..130 {
            let mut pager = Pager::new(Some(width));
            pager.set_columns(&["partition", "bytes", "note"]);
            pager.push([name, "9876543210", note].into_iter());
            let page = pager.take_page().unwrap();
            for word in note.split(' ').chain([name, "9876543210"]) {
                assert!(page.contains(word), "{width}:\n{page}");
            }
        }
    }

    #[test]
    fn cells_that_do_not_fit_stay_with_their_row() {
        let mut pager = Pager {
            width: Some(29),
            ..Pager::default()
        };
        pager.set_columns(&["name", "first", "second", "empty"]);
        pager.push(["orders-0", "1234567890", "9876543210", ""].into_iter());
        pager.push(["orders-0", "7", "8", ""].into_iter());
        let want = [
            "name           first",
            "orders-0  1234567890",
            "    second: 9876543210",
            "orders-0           7",
            "    second: 8",
        ];
        assert_eq!(pager.take_page().unwrap().trim_end(), want.join("\n"));
    }

    #[test]
    fn no_line_is_wider_than_the_terminal_whatever_the_script() {
        for width in 12..130 {
            let mut pager = Pager {
                width: Some(width),
                ..Pager::default()
            };
            pager.set_columns(&["partition", "key", "value", "headers"]);
            pager.push(
                [
                    "orders-0",
                    &"鍵".repeat(11),
                    &"注文".repeat(60),
                    &"é ".repeat(30),
                ]
                .into_iter(),
            );
            let page = pager.take_page().unwrap();
            assert!(
                page.lines().all(|line| line.width() <= width.into()),
                "{width}:\n{page}"
            );
            assert_eq!(page.matches(['注', '文']).count(), 120);
        }
    }
}
