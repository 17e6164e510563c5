//! Compresses 32 MiB of text from one file to another, beside `pigz` and the same operators in a plain loop.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::process::Command;

use ddq_core::Options;
use examples::gzip::{blocks, deflate, frame, gzip, sample, write};
use flate2::read::GzDecoder;

use super::{ENGINE, checksum, contest, goal_not_behind, timed};
use crate::bench::Bench;

pub fn run(bench: &mut Bench, workload: &str, level: u32) {
    let (folder, text) = (tempfile::tempdir().unwrap(), sample(32 << 20));
    let [plain, packed] = ["text", "text.gz"].map(|name| folder.path().join(name));
    fs::write(&plain, &text).unwrap();
    let mut engines = vec!["serial", ENGINE];
    engines.extend(
        Command::new("pigz")
            .arg("--version")
            .output()
            .ok()
            .map(|_| "pigz"),
    );

    let (mut sizes, mut first) = (BTreeMap::new(), None);
    contest(bench, workload, &engines, 3, |engine, threads| {
        let (input, output) = (File::open(&plain).unwrap(), File::create(&packed).unwrap());
        let (time, ()) = timed(|| match engine {
            "serial" => serial(input, output, level),
            "pigz" => pigz(input, output, level, threads),
            _ => {
                let options = Options::new().threads(threads);
                gzip().run_with((input, output, level), &options).unwrap();
            }
        });
        let (bytes, mut restored) = (fs::read(&packed).unwrap(), Vec::new());
        GzDecoder::new(&bytes[..])
            .read_to_end(&mut restored)
            .unwrap();
        sizes.insert(engine.to_owned(), bytes.len());
        if engine != "pigz" {
            let is_same = *first.get_or_insert_with(|| bytes.clone()) == bytes;
            assert!(is_same, "the compressed bytes depend on the schedule");
        }
        (time, checksum([restored]))
    });
    bench.expect(workload, checksum([text]));
    eprintln!("{workload}: compressed bytes {sizes:?}");
    goal_not_behind(bench, workload, "pigz");
}

fn serial(input: File, mut output: File, level: u32) {
    let (mut room, mut total) = (Vec::new(), None);
    for block in blocks(input) {
        let piece = deflate(block.unwrap(), level, &mut room).unwrap();
        write(&mut output, frame(piece, &mut total)).unwrap();
    }
}

fn pigz(input: File, output: File, level: u32, threads: usize) {
    let arguments = [format!("-{level}"), "-p".to_owned(), threads.to_string()];
    let status = Command::new("pigz")
        .args(arguments)
        .stdin(input)
        .stdout(output)
        .status();
    assert!(status.unwrap().success(), "pigz failed");
}
