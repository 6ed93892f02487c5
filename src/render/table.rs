//! Tables, a page at a time so that a long one needs no more memory than a short one.

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};

use super::buffer::harmless;

const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 1 << 20;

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
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED).set_header(&self.columns);
        for (number, column) in table.column_iter_mut().enumerate() {
            let is_number =
                |cell: &String| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-') && cell.len() < 21;
            if self.rows.iter().all(|row| row.get(number).is_none_or(is_number)) {
                column.set_cell_alignment(CellAlignment::Right);
                column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            } else if self.columns.get(number).is_some_and(|title| title.ends_with("(UTC)")) {
                column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            }
        }
        if let Some(width) = self.width {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        self.held_bytes = 0;
        Some(table.add_rows(self.rows.drain(..)).to_string() + "\n")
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
}
