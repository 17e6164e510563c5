//! One graph with Rust, C and Ventus operators: `mixed/records.ddq`. It needs a C compiler.
//!
//! ```text
//! cargo run --release --example mixed
//! ```

use std::error::Error;
use std::io;
use std::path::Path;
use std::process::Command;

use ddq_core::ddq_op;
use ddq_ops::Buffer;
use ddq_script::Loader;

#[ddq_op]
fn batches(count: i32, size: i32) -> impl Iterator<Item = Buffer<i32>> {
    (0..count).map(move |batch| (1..=size).map(|i| batch * size + i).collect())
}

#[ddq_op]
fn largest(numbers: &Buffer<i32>) -> io::Result<Option<i32>> {
    Ok(numbers.read()?.iter().copied().max())
}

#[ddq_op(at_end = Option::take, holds = Option::is_some, writes_once)]
fn gather(x: i32, #[state] all: &mut Option<Vec<i32>>) -> Option<Vec<i32>> {
    all.get_or_insert_default().push(x);
    None
}

fn records(count: i32, size: i32) -> Result<Vec<i32>, Box<dyn Error>> {
    let (here, built) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let mut cc = Command::new("cc");
    cc.args([
        "-shared",
        "-fPIC",
        "-I../ddq-script/include",
        "mixed/record.c",
        "-o",
    ]);
    if !cc
        .arg(built.path().join("record.so"))
        .current_dir(here)
        .status()?
        .success()
    {
        return Err("record.c did not compile".into());
    }
    // SAFETY: the script's only C function reads one int and writes one, as its ports say.
    let loader = unsafe { Loader::new().library(built.path()).allow_native() };
    let graph = loader.graph::<(i32, i32), (Vec<i32>,)>(here.join("mixed/records.ddq"))?;
    Ok(graph.run((count, size))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:?}", records(100, 1024)?);
    Ok(())
}

#[test]
fn the_records_are_those_of_plain_rust() {
    let next = |&x: &u64| (x != 1).then_some(if x % 2 == 0 { x / 2 } else { 3 * x + 1 });
    let steps = |x| std::iter::successors(Some(x), next).count() as i32 - 1;
    let (mut expected, mut best) = (Vec::new(), 0);
    for batch in 0..20 {
        let most = (1..=64).map(|i| steps(batch * 64 + i)).max().unwrap();
        expected.extend((most > best).then_some(most));
        best = best.max(most);
    }
    assert!((2..20).contains(&expected.len()));
    assert_eq!(records(20, 64).unwrap(), expected);
}
