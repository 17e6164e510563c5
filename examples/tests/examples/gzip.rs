//! Parallel gzip.

use std::io::{self, Cursor, Read, Seek, Write};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ddq_core::Options;
use examples::gzip::{BLOCK, gzip, sample};
use flate2::bufread::GzDecoder;

use crate::schedules;

fn compress(data: &[u8], level: u32, options: &Options) -> Vec<u8> {
    let arguments = (Cursor::new(data.to_vec()), Vec::new(), level);
    gzip().run_with(arguments, options).unwrap()
}

/// Also checks that the output is one member and nothing more.
fn restore(packed: &[u8]) -> Vec<u8> {
    let (mut decoder, mut data) = (GzDecoder::new(packed), Vec::new());
    decoder.read_to_end(&mut data).unwrap();
    assert!(decoder.into_inner().is_empty());
    data
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(5).fill(&mut bytes);
    bytes
}

#[test]
fn lengths_around_a_block_come_back() {
    for length in [0, 1, BLOCK - 1, BLOCK, BLOCK + 1] {
        for (data, level) in [(sample(length), 6), (noise(length), 1), (noise(length), 0)] {
            assert!(restore(&compress(&data, level, &Options::new())) == data);
        }
    }
}

#[test]
fn every_schedule_gives_the_same_bytes() {
    let data = sample(6 * BLOCK + 99);
    let [packed, others @ ..] = schedules().map(|options| compress(&data, 3, &options));
    assert!(others.iter().all(|other| *other == packed));
    assert!(packed.len() < data.len() / 2 && restore(&packed) == data);
}

#[test]
fn a_block_refers_back_to_the_one_before() {
    let data = noise(20_000).repeat(20);
    assert!(compress(&data, 6, &Options::new()).len() < 30_000);
}

#[test]
fn the_level_matters_and_is_checked() {
    let (graph, data) = (gzip(), sample(10_000));
    let run = |level| graph.run((Cursor::new(data.clone()), Vec::new(), level));
    assert!(run(0).unwrap().len() > data.len());
    assert!(run(9).unwrap().len() < data.len());
    assert!(run(10).unwrap_err().to_string().contains("from 0 to 9"));
}

#[test]
fn the_gzip_program_restores_it() {
    let (data, file) = (sample(2 * BLOCK + 5), tempfile::tempfile().unwrap());
    let mut file = gzip().run((Cursor::new(data.clone()), file, 2)).unwrap();
    file.rewind().unwrap();
    let output = Command::new("gzip").arg("-d").stdin(file).output().unwrap();
    assert!(output.status.success() && output.stdout == data);
}

/// Endless zeros, counted.
struct Zeros(Arc<AtomicUsize>);

impl Read for Zeros {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        buffer.fill(0);
        self.0.fetch_add(buffer.len(), SeqCst);
        Ok(buffer.len())
    }
}

/// A slow disk with room for this many writes.
#[derive(Debug)]
struct Disk(usize);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        std::thread::sleep(std::time::Duration::from_millis(10));
        self.0 = self.0.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_slow_writer_holds_the_reader_back_and_its_failure_ends_the_run() {
    let read = Arc::new(AtomicUsize::new(0));
    let arguments = (Zeros(read.clone()), Disk(20), 0);
    let error = gzip()
        .run_with(arguments, &Options::new().threads(2))
        .unwrap_err();
    let cause = error
        .operator_error()
        .and_then(|cause| cause.downcast_ref());
    assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::StorageFull));
    let blocks = read.load(SeqCst) / BLOCK;
    assert!((21..21 + 24).contains(&blocks), "{blocks} blocks were read");
}
