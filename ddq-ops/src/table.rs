//! `std/table`: files of rows with a header, separated by commas, tabs or semicolons.

mod escape;
mod header;
mod reader;
mod records;
mod writer;

use std::io;

use ddq_core::{Context, ddq_op};

use crate::reader::Blocks;
pub use reader::Row;
pub use writer::write;

/// Generates each row below the header of the table at `path`. The path `-` is standard input,
/// and the text is decoded as by `std/file/lines`.
///
/// Cells are separated by commas, tabs or semicolons, and may be in quotes. Empty rows, a title above
/// the header and spaces around a cell are left out. A row with more cells than the header, a quote
/// that is never closed and a last row of totals fail the run.
///
/// With `decimal:","`, a cell such as `1.234,5` is read as `1234.5`. With `decimal:"."`, every cell
/// stays as it is. With neither, a cell that could be read both ways is refused: `1,5` unless
/// commas separate the cells, and `1.200` between semicolons unless its column shows a decimal point.
#[ddq_op(
    path = "std/table/rows",
    outputs(row),
    blocking,
    read("files"),
    read("stdin"),
    sole_reader("standard input", if path in crate::source::STANDARD_INPUT)
)]
pub fn rows(
    path: &str,
    #[optional] decimal: &str,
    #[optional] encoding: &str,
    context: &Context,
) -> io::Result<impl Iterator<Item = io::Result<Row>> + use<>> {
    let blocks = Blocks::open(path, encoding, context)?;
    let is_prompt = !blocks.may_wait();
    let rows = reader::Rows::new(path, decimal, blocks.into_read())?;
    Ok(rows.inspect(move |_| {
        if is_prompt {
            ddq_core::raw::next_firing_is_prompt();
        }
    }))
}

/// The cell of `row` under the name `column`.
///
/// Letter case counts only where two columns differ in nothing else.
#[ddq_op(path = "std/table/get", outputs(text), pure)]
pub fn get(row: &Row, column: &str) -> Result<String, String> {
    row.get(column).map(String::from)
}

/// The cell of `row` under the name `column`, as a real. A failure names the line and the column.
#[ddq_op(path = "std/table/number", outputs(x), pure)]
pub fn number(row: &Row, column: &str) -> Result<f64, String> {
    crate::parse::real(&row.get(column)?).map_err(|cause| row.blame(column, &cause))
}
