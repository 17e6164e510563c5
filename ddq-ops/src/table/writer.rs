//! `std/table/write`

use std::fmt::Write as _;
use std::io;
use std::ops::Range;
use std::path::Path;

use ddq_core::raw::{Access, Draft, Effects, Origin, Ports, Signature};
use ddq_core::typed::{Anything, Template, value_type};
use ddq_core::{Context, Graph, ddq, ddq_op};

use super::escape;
use crate::by_hand::{borrowed, by_hand, fresh, is};
use crate::file;
use crate::str::scalar::{self, Scalar, Scalars};

// SAFETY: `instantiate` connects each port to an operator of its type.
by_hand! {
    /// Writes a table to `path`, whole or not at all, and then gives the number of its rows.
    ///
    /// `columns` is the header, such as `"name,status"`. One input follows for each column, of any
    /// type of number or text. Cells are separated by commas, or by tabs if `path` ends in `.tsv`.
    /// A text that a spreadsheet would run as a formula gets an apostrophe, which `rows` takes off.
    unsafe write: [i64 = is::<i64>()]
        < [String = is::<String>(), String = is::<String>(), Anything = PortType::Any],
    signature: Signature {
        name: "std/table/write",
        inputs: &[borrowed("path"), borrowed("columns")],
        outputs: &[fresh("count")],
        more_inputs: Some(Access::Borrow),
        can_skip: true,
        can_fail: true,
        ..Signature::PLAIN
    },
    composite: true,
    body: Template(instantiate),
}

/// Gathers the cells into a row, and passes that to a graph of three steps, since a stream of no
/// rows must make a file too.
unsafe fn instantiate(draft: &mut Draft, ports: Ports, origin: Origin) -> Range<usize> {
    const GATHER: &Signature = &Signature {
        name: "std/table/write",
        outputs: &[fresh("row")],
        more_inputs: Some(Access::Borrow),
        effects: Effects::PURE,
        can_fail: true,
        ..Signature::PLAIN
    };
    let steps: Graph<(String, String, Vec<String>), i64> = ddq! {
        [count] < newop < [path columns row]
        [table] < start_table < [path columns]
        table.consumable = FALSE
        [written] < write_row < [table row]
        [count] < finish_table < [table written]
    };
    let row = draft.object(value_type::<Vec<String>>(), origin.clone());
    let (settings, cells) = ports.inputs.split_at(2);
    let (inputs, outputs) = (cells, &[row]);
    let gathered = Ports {
        inputs,
        outputs,
        after: &[],
    };
    // SAFETY: the signature is as `place` asks, and `row` has the type that `gather` returns.
    let first = unsafe { scalar::place(gather, GATHER, draft, gathered, origin.clone()) };
    let inputs = &[settings[0], settings[1], row];
    first.start
        ..draft
            .expand_named(
                write::SIGNATURE,
                steps.draft(),
                Ports { inputs, ..ports },
                origin,
            )
            .end
}

/// Each cell as it is written.
fn gather(cells: Scalars) -> Result<Vec<String>, String> {
    let written = cells.map(|cell| {
        let mut written = String::new();
        match cell {
            Scalar::Text(text) => escape::write(&text, &mut written),
            number => _ = write!(written, "{number}"),
        }
        written
    });
    Ok(written.collect())
}

struct Unfinished {
    file: file::Unfinished,
    separator: &'static str,
    columns: usize,
}

impl Unfinished {
    fn write(&self, cells: &[String]) -> io::Result<()> {
        self.file.write_line(&cells.join(self.separator))
    }
}

/// The first step of `std/table/write`.
#[ddq_op(
    blocking,
    write("files"),
    sole_writer(path),
    constant(path, "call a graph with `:=` to write one table for each item"),
    constant(columns, "a table has one header")
)]
fn start_table(path: &str, columns: &str, context: &Context) -> io::Result<Unfinished> {
    let names: Vec<_> = columns
        .split(',')
        .map(|name| Scalar::Text(name.trim().into()))
        .collect();
    let names = gather(&mut names.into_iter()).map_err(io::Error::other)?;
    let path = Path::new(path);
    let has_tabs = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("tsv"));
    let table = Unfinished {
        file: file::Unfinished::start(path, context)?,
        separator: if has_tabs { "\t" } else { "," },
        columns: names.len(),
    };
    table.write(&names)?;
    Ok(table)
}

/// The second step of `std/table/write`. Nobody can see the file yet, so readers of files need not
/// wait for it.
#[ddq_op(blocking, write("unfinished files", users = 1024), at_end = |count| Ok(Some(*count)), writes_once)]
fn write_row(
    table: &Unfinished,
    row: Vec<String>,
    #[state] count: &mut i64,
) -> io::Result<Option<i64>> {
    let (given, wanted) = (row.len(), table.columns);
    if given != wanted {
        return Err(io::Error::other(format!(
            "the table has {wanted} columns, but is given {given} cells; put commas between the names"
        )));
    }
    table.write(&row)?;
    *count += 1;
    Ok(None)
}

/// The last step of `std/table/write`.
#[ddq_op(blocking, write("files"))]
fn finish_table(table: &Unfinished, count: i64) -> io::Result<i64> {
    table.file.finish()?;
    Ok(count)
}
