//! Tables, a page at a time so that a long one needs no more memory than a short one.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};

use super::buffer::harmless;

const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 1 << 20;
/// A column up to this wide, such as one of dates, is never wrapped.
const UNWRAPPED_CHARS: usize = 24;
const BORDER_CHARS: usize = 3;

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
        let page = if self.columns == columns { None } else { self.take_page() };
        self.columns = columns.into();
        page
    }

    /// Gives the page if it is now full.
    pub fn push<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Option<String> {
        let row: Vec<_> = cells.map(harmless).collect();
        self.held_bytes += row.iter().map(String::len).sum::<usize>();
        self.rows.push(row);
        (self.rows.len() >= PAGE_ROWS || self.held_bytes >= PAGE_BYTES).then(|| self.take_page()).flatten()
    }

    pub fn take_page(&mut self) -> Option<String> {
        self.rows.first()?;
        let page = self.groups().iter().map(|columns| self.table(columns) + "\n").collect();
        self.rows.clear();
        self.held_bytes = 0;
        Some(page)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.get(column).map_or("", String::as_str))
    }

    fn content_width(&self, column: usize) -> usize {
        self.cells(column)
            .chain([self.columns[column]])
            .map(|cell| unicode_width::UnicodeWidthStr::width(cell))
            .max()
            .unwrap_or(0)
    }

    /// The columns of each table. What a terminal cannot hold side by side goes in another table
    /// below, with the first column again.
    fn groups(&self) -> Vec<Vec<usize>> {
        let least = |column| self.content_width(column).min(UNWRAPPED_CHARS) + BORDER_CHARS;
        let (mut groups, mut used) = (vec![vec![0]], 1 + least(0));
        for column in 1..self.columns.len() {
            used += least(column);
            match groups.last_mut() {
                Some(group) if group.len() == 1 || self.width.is_none_or(|width| used <= width.into()) => {
                    group.push(column)
                }
                _ => {
                    groups.push(vec![0, column]);
                    used = 1 + least(0) + least(column);
                }
            }
        }
        groups
    }

    fn table(&self, columns: &[usize]) -> String {
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED).set_header(columns.iter().map(|column| self.columns[*column]));
        for (shown, &column) in table.column_iter_mut().zip(columns) {
            if self
                .cells(column)
                .all(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-') && cell.len() < 21)
            {
                shown.set_cell_alignment(CellAlignment::Right);
            }
            if self.content_width(column) <= UNWRAPPED_CHARS {
                shown.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        if let Some(width) = self.width {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        let rows = self.rows.iter().map(|row| columns.iter().map(|column| row.get(*column).map_or("", String::as_str)));
        table.add_rows(rows).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_wraps_text_and_not_times() {
        let (time, value) = ("2021-01-14T12:58:47.000Z", "x".repeat(100));
        let mut pager = Pager { width: Some(45), ..Pager::default() };
        pager.set_columns(&["time (UTC)", "value"]);
        pager.push([time, &value].into_iter());
        let page = pager.take_page().unwrap();
        assert!(page.contains(time) && page.lines().all(|line| line.chars().count() <= 45), "{page}");
    }

    #[test]
    fn columns_that_do_not_fit_go_below_with_the_first_again() {
        let mut pager = Pager { width: Some(30), ..Pager::default() };
        pager.set_columns(&["name", "first", "second"]);
        pager.push(["orders-0", "1234567890", "9876543210"].into_iter());
        let page = pager.take_page().unwrap();
        assert!(page.contains("orders-0 ┆ 1234567890 │") && page.contains("orders-0 ┆ 9876543210 │"), "{page}");
    }
}
