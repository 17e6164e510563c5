//! Finds a table's separator and its header, and a column by its name.

use super::records::{Record, Records};
use crate::parse::{self, quoted};

/// What all rows of a table share.
#[derive(Debug)]
pub(super) struct Header {
    pub path: String,
    pub separator: u8,
    pub names: Record,
    /// The records above it.
    pub title: Vec<Record>,
    /// By column, whether its first rows have a number whose point cannot stand between thousands.
    pub has_points: Vec<bool>,
}

impl Header {
    /// The header of the table that starts with `sample`, unless that is empty.
    ///
    /// The separator is the one that gives the most rows of the header's length. Text has commas more
    /// often than semicolons, and those more often than tabs, so the rarest wins a tie.
    pub fn find(path: &str, sample: &[u8]) -> Option<Self> {
        let readings = [b',', b';', b'\t'].map(|separator| {
            let mut records = Records::new(path, sample, separator);
            // A fault is reported when the table is read in earnest.
            let records: Vec<_> = std::iter::from_fn(|| records.read().ok()?).collect();
            (position(&records), separator, records)
        });
        let (position, separator, mut title) = (readings.into_iter()).max_by_key(
            |(position, separator, records)| match *position {
                Some(at) => {
                    let is_even = |record: &&Record| record.len() == records[at].len();
                    1 + records[at..].iter().filter(is_even).count()
                }
                // A table of one column counts as separated by commas.
                None => usize::from(*separator == b','),
            },
        )?;
        let rows = title.split_off(title.len().min(position.unwrap_or(0) + 1));
        let (path, names) = (path.to_owned(), title.pop()?);
        let has_point = |cell: &str| {
            cell.contains('.') && !has_thousands_point(cell) && parse::real(cell).is_ok()
        };
        let has_points = (0..names.len()).map(|column| {
            rows.iter()
                .any(|row| row.get(column).is_some_and(has_point))
        });
        Some(Self {
            has_points: has_points.collect(),
            path,
            separator,
            names,
            title,
        })
    }

    /// The index of the column called `name`.
    pub fn column(&self, name: &str) -> Result<usize, String> {
        for is_same in [|a: &str, b: &str| a == b, is_similar] {
            let names = self.names.cells().enumerate();
            let mut found = names.filter(|(_, own)| is_same(own, name));
            match (found.next(), found.next()) {
                (Some((index, _)), None) => return Ok(index),
                (Some((first, _)), Some((second, _))) => {
                    let (first, second, name) = (first + 1, second + 1, quoted(name));
                    return Err(format!(
                        "columns {first} and {second} of {} are both called {name}; rename one",
                        self.path
                    ));
                }
                _ => {}
            }
        }
        Err(self.lacks(name))
    }

    fn lacks(&self, name: &str) -> String {
        let (path, line) = (&self.path, self.names.line);
        let names: Vec<_> = self.names.cells().take(40).map(quoted).collect();
        let mut above = self.title.iter();
        let remedy = match above.find(|record| record.cells().any(|cell| is_similar(cell, name))) {
            Some(Record { line, .. }) => format!(
                "line {line} was taken for a title, since rows below it have more cells; \
                 give every column a name, and put a cell that has a separator in quotes"
            ),
            None => "if that line is a title, delete it".to_owned(),
        };
        format!(
            "{path} has no column {}; its header, on line {line}, has {}; {remedy}",
            quoted(name),
            names.join(", ")
        )
    }
}

/// Whether `cell` is a number such as `1.200`, which is 1200 where the decimal mark is a comma.
pub(super) fn has_thousands_point(cell: &str) -> bool {
    let parts = cell.trim_start_matches('-').split_once('.');
    parts.is_some_and(|(before, after)| {
        matches!((before.parse::<u16>(), after.len()), (Ok(1..=999), 3))
            && after.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// Whether two names differ only in letter case and spaces.
fn is_similar(a: &str, b: &str) -> bool {
    let letters = |name| {
        str::chars(name)
            .filter(|c| !c.is_whitespace())
            .flat_map(char::to_lowercase)
    };
    letters(a).eq(letters(b))
}

/// Which record is the header, if the table has several columns.
///
/// A title fills fewer cells than the table below it. So the header is no later than the first record
/// that is as full as any two are, and of those it has the most words.
fn position(records: &[Record]) -> Option<usize> {
    // The column of row names often has no name itself.
    let filled = |record: &Record| {
        1 + (record.cells().skip(1))
            .filter(|cell| !cell.is_empty())
            .count()
    };
    let is_word = |cell: &&str| !cell.is_empty() && parse::real(cell).is_err();
    let mut counts: Vec<_> = records.iter().map(filled).collect();
    counts.sort_unstable();
    let full = *counts.iter().nth_back(1).or(counts.last())?;
    let last = records.iter().position(|record| filled(record) >= full)?;
    let words = |at: usize| records[at].cells().filter(is_word).count();
    (0..=last)
        .rev()
        .filter(|&at| filled(&records[at]) > 1 && (at == 0 || words(at) > 0))
        .max_by_key(|&at| words(at))
}
