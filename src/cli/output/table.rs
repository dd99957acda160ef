//! Columns of text, one row to a line.

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};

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

    pub fn render(&self, width: Option<usize>) -> String {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |at: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(at))
                .map(|cell| measure_text_width(cell))
                .max()
        };
        let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).filter(|(_, width)| **width > 0);
            let line = cells
                .map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None))
                .collect::<Vec<_>>()
                .join("  ");
            width
                .map_or(line.trim_end().into(), |width| truncate_str(line.trim_end(), width, "…"))
                .into_owned()
        };
        self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
