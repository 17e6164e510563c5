//! Factors a symmetric positive definite matrix, and checks the result.
//!
//! ```text
//! cargo run --release --features faer --example cholesky -- [FILE]
//! ```

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use examples::cholesky::{Tiled, cholesky};

const BOUND: f64 = 1e-12;
/// The graph grows with the cube of this.
const MAX_TILES: usize = 128;

/// Factors a symmetric positive definite matrix as L times its transpose, and checks the result.
#[derive(Parser)]
struct Cli {
    /// A matrix with one row on each line. L is printed in the same form [default: a random matrix]
    file: Option<PathBuf>,
    /// The size of the random matrix
    #[arg(long, default_value_t = 4096, conflicts_with = "file")]
    size: u16,
    /// The side of a tile
    #[arg(long, default_value = "256")]
    tile: NonZeroUsize,
}

/// Numbers are separated by white space or commas, and `#` starts a comment.
fn parse(text: &str, side: NonZeroUsize) -> Result<Tiled, String> {
    let mut rows = Vec::new();
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let text = text.split('#').next().unwrap_or_default();
        let words = text.split(|c: char| c == ',' || c.is_whitespace());
        let number = |word: &str| {
            (word.parse().ok().filter(|x: &f64| x.is_finite()))
                .ok_or_else(|| format!("line {line}: {word:?} is not a finite number"))
        };
        let row: Vec<_> = words
            .filter(|word| !word.is_empty())
            .map(number)
            .collect::<Result<_, _>>()?;
        rows.extend((!row.is_empty()).then_some((line, row)));
    }
    let size = rows.len();
    if size == 0 {
        return Err("there are no numbers".into());
    }
    if let Some((line, row)) = rows.iter().find(|(_, row)| row.len() != size) {
        return Err(format!(
            "line {line}: {} numbers, but there are {size} rows",
            row.len()
        ));
    }
    let entry = |i: usize, j: usize| rows[i].1[j];
    for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let scale = entry(i, i).abs().sqrt() * entry(j, j).abs().sqrt();
        if (entry(i, j) - entry(j, i)).abs() > BOUND * scale {
            return Err(format!(
                "line {}, column {}: the matrix is not symmetric",
                rows[i].0,
                j + 1
            ));
        }
    }
    Ok(Tiled::from_fn(size, side, entry))
}

fn print(l: &Tiled) -> io::Result<()> {
    let (mut out, size) = (BufWriter::new(io::stdout().lock()), l.size());
    for row in 0..size {
        for column in 0..size {
            let gap = if column + 1 < size { ' ' } else { '\n' };
            write!(out, "{:?}{gap}", l.get(row, column))?;
        }
    }
    out.flush()
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    let a = match &cli.file {
        None => Tiled::sample(cli.size.into(), cli.tile),
        Some(path) => (std::fs::read_to_string(path).map_err(|error| error.to_string()))
            .and_then(|text| parse(&text, cli.tile))
            .map_err(|cause| format!("{}: {cause}", path.display()))?,
    };
    let (size, tiles) = (a.size(), a.tiles());
    if tiles > MAX_TILES {
        let least = size.div_ceil(MAX_TILES);
        return Err(
            format!("{tiles} tiles a side are too many: use --tile {least} or more").into(),
        );
    }
    // The copy is for the check.
    let l = cholesky(tiles).run(a.clone())?;
    let residual = a.residual(&l);
    if residual.is_nan() || residual >= BOUND {
        return Err(format!("the residual {residual:.1e} is not below {BOUND:.0e}").into());
    }
    eprintln!("{size} rows, {tiles} tiles a side, residual {residual:.1e}");
    Ok(if cli.file.is_some() {
        print(&l)
    } else {
        Ok(())
    }?)
}

fn main() -> ExitCode {
    examples::exit("cholesky", run(Cli::parse()))
}

#[test]
fn a_file_is_read_or_refused_with_the_place() {
    let read = |text| parse(text, NonZeroUsize::MIN);
    let a = read("\u{feff}# a comment\r\n4, 2\r\n\r\n2\t1e1 # another").unwrap();
    assert_eq!(
        Vec::from_iter(a.entries()),
        [(0, 0, 4.0), (1, 0, 2.0), (1, 1, 10.0)]
    );
    for (text, cause) in [
        ("", "there are no numbers"),
        ("1 0\n0 NaN", "line 2: \"NaN\" is not a finite number"),
        ("1 0\n\n0", "line 3: 1 numbers, but there are 2 rows"),
        ("9 1\n2 9", "line 2, column 1: the matrix is not symmetric"),
    ] {
        assert_eq!(read(text).err().as_deref(), Some(cause));
    }
}
