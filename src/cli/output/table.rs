//! Columns of text, one row to a line.

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};

use crate::text;

/// On a terminal the last column is cut to fit, so it should hold what matters least.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self {
            rows: vec![headings.iter().map(|heading| style(heading).bold().to_string()).collect()],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn fits(&self, width: Option<usize>) -> bool {
        width
            .is_none_or(|width| self.render(None).lines().all(|it| measure_text_width(it) <= width))
    }

    pub fn render(&self, width: Option<usize>) -> String {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |at: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(at));
            cells.map(|cell| measure_text_width(cell)).max()
        };
        let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).filter(|(_, width)| **width > 0);
            let cells = cells.map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None));
            let line = text::join(cells, "  ");
            match width {
                Some(width) => truncate_str(line.trim_end(), width, "…").into_owned(),
                None => line.trim_end().to_owned(),
            }
        };
        text::join(self.rows.iter().map(line), "\n")
    }
}
