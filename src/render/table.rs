//! Tables, a page at a time so that a long one needs no more memory than a short one.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};
use unicode_width::UnicodeWidthStr;

use super::buffer::harmless;

const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 1 << 20;
/// A column up to this wide, such as one of dates, is never wrapped.
const UNWRAPPED_CHARS: usize = 24;
/// A wider one is wrapped, but not to less than this.
const WRAPPED_CHARS: usize = 16;
const BORDER_CHARS: usize = 3;
/// Without borders, a column up to this wide may stand beside the others.
const ALIGNED_CHARS: usize = 40;
const GAP: &str = "  ";

#[derive(Default)]
pub struct Pager {
    /// The terminal's width, to wrap at.
    pub width: Option<u16>,
    columns: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    held_bytes: usize,
}

impl Pager {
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
        (self.rows.len() >= PAGE_ROWS || self.held_bytes >= PAGE_BYTES)
            .then(|| self.take_page())
            .flatten()
    }

    pub fn take_page(&mut self) -> Option<String> {
        self.rows.first()?;
        // A terminal has no room to spare for a column that is empty.
        let is_shown = |at: &usize| {
            *at == 0 || self.width.is_none() || self.cells(*at).any(|cell| !cell.is_empty())
        };
        let columns: Vec<_> = (0..self.columns.len()).filter(is_shown).collect();
        let page = match self
            .width
            .map(usize::from)
            .filter(|width| self.least_width(&columns) > *width)
        {
            Some(width) => self.folded(&columns, width),
            None => self.table(&columns) + "\n",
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

    fn least_width(&self, columns: &[usize]) -> usize {
        let least = |width| {
            if width <= UNWRAPPED_CHARS {
                width
            } else {
                WRAPPED_CHARS
            }
        };
        1 + columns
            .iter()
            .map(|column| least(self.content_width(*column)) + BORDER_CHARS)
            .sum::<usize>()
    }

    /// For a terminal that cannot hold the table. The columns that fit stand side by side without
    /// borders, and the other cells follow under their own row, each after its title.
    fn folded(&self, columns: &[usize], width: usize) -> String {
        let (mut aligned, mut used) = (Vec::new(), 0);
        for &column in columns {
            let own = self.content_width(column);
            used += own + GAP.len();
            if used > width + GAP.len() || own > ALIGNED_CHARS && !aligned.is_empty() {
                break;
            }
            aligned.push((column, own, self.is_numeric(column)));
        }
        let line = |cell: &dyn Fn(usize) -> String| {
            let padded = aligned.iter().map(|&(column, width, is_numeric)| {
                let text = cell(column);
                let padding = " ".repeat(width - text.width());
                if is_numeric {
                    padding + &text
                } else {
                    text + &padding
                }
            });
            Some(padded.collect::<Vec<_>>().join(GAP).trim_end().to_string())
                .filter(|_| !aligned.is_empty())
        };
        let mut lines = Vec::from_iter(line(&|column| self.columns[column].into()));
        let indent = GAP.repeat(2);
        let options = textwrap::Options::new(width)
            .initial_indent(&indent)
            .subsequent_indent(&indent);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        for row in &self.rows {
            let cell = |column: usize| row.get(column).cloned().unwrap_or_default();
            lines.extend(line(&cell));
            let mut has_room = false;
            for &column in columns[aligned.len()..]
                .iter()
                .filter(|column| !cell(**column).is_empty())
            {
                let text = format!("{}: {}", self.columns[column], cell(column));
                let text = text.strip_prefix(": ").unwrap_or(&text);
                match lines
                    .last_mut()
                    .filter(|last| has_room && last.width() + GAP.len() + text.width() <= width)
                {
                    Some(last) => last.extend([GAP, text]),
                    None => {
                        lines.extend(textwrap::wrap(text, &options).into_iter().map(String::from))
                    }
                }
                has_room = true;
            }
        }
        lines.join("\n") + "\n\n"
    }

    fn table(&self, columns: &[usize]) -> String {
        let mut table = Table::new();
        table
            .load_style(presets::UTF8_FULL_CONDENSED)
            .set_header(columns.iter().map(|column| self.columns[*column]));
        for (shown, &column) in table.column_iter_mut().zip(columns) {
            if self.is_numeric(column) {
                shown.set_cell_alignment(CellAlignment::Right);
            }
            if self.content_width(column) <= UNWRAPPED_CHARS {
                shown.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        if let Some(width) = self.width {
            table
                .set_content_arrangement(ContentArrangement::Dynamic)
                .set_width(width);
        }
        let rows = self.rows.iter().map(|row| {
            columns
                .iter()
                .map(|column| row.get(*column).map_or("", String::as_str))
        });
        table.add_rows(rows).to_string()
    }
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
