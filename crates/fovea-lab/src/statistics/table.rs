//! Text in columns.

use std::fmt;

#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = impl fmt::Display>) {
        self.0.push([name.to_owned()].into_iter().chain(cells.into_iter().map(|cell| cell.to_string())).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.0.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0);
        for row in &self.0 {
            let cells: Vec<_> = (0..).zip(row).map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
            writeln!(f, "{}", cells.join("   ").trim_end())?;
        }
        Ok(())
    }
}
