//! The fuzz targets' properties, on seeded inputs.

use ddq_ventus::Program;
use fastrand::Rng;

use crate::support::{COLLATZ, REDUCE, dump};

#[path = "../../fuzz/properties.rs"]
mod properties;

/// Copies of a valid input, each with a few small changes.
fn mutants(valid: &[u8], count: usize, property: fn(&[u8])) {
    let mut rng = Rng::with_seed(3);
    for _ in 0..count {
        let mut bytes = valid.to_vec();
        for _ in 0..rng.usize(1..4) {
            // An ELF file's tables lie at its two ends.
            let near = rng.usize(..bytes.len().min(500));
            let at = if rng.bool() {
                near
            } else {
                bytes.len() - 1 - near
            };
            match rng.u8(..8) {
                0 => drop(bytes.remove(at)),
                1 | 2 => bytes[at] = rng.u8(..),
                3 | 4 => bytes[at] ^= 1 << rng.u8(..3),
                _ => bytes[at] = valid[rng.usize(..valid.len())],
            }
        }
        property(&bytes);
    }
}

#[test]
fn damaged_assembly() {
    mutants(REDUCE.as_bytes(), 150, properties::assembly);
    let data = b"k: li a0, (1 << 4) - %lo(x); vlw12.v v[4:7], 8(v1); .data; .align 3; x: .word k";
    mutants(data, 1000, properties::assembly);
}

#[test]
fn damaged_elf_files() {
    let program = Program::from_assembly("k: la a0, x; ret; .data; x: .word 1").unwrap();
    mutants(&program.to_elf(), 1000, properties::elf);
}

#[test]
fn damaged_dumps() {
    let kernel = Program::from_assembly(COLLATZ)
        .unwrap()
        .kernel("collatz")
        .unwrap();
    let (metadata, data) = dump(&kernel, Some(&[1, 2]));
    mutants(
        format!("{metadata}|{data}").as_bytes(),
        1000,
        properties::dump,
    );
}

#[test]
fn arbitrary_code() {
    let mut rng = Rng::with_seed(4);
    let opcodes = [
        0x03, 0x07, 0x0b, 0x13, 0x23, 0x2b, 0x2f, 0x33, 0x43, 0x53, 0x5b, 0x63, 0x73, 0x7b,
    ];
    let mut finished = 0;
    for _ in 0..300 {
        // Grow a kernel by the words that leave it running, so that it gets past its first few.
        let mut bytes = vec![rng.u8(..) | 4];
        for _ in 0..4 {
            // Low registers, where the values are.
            let mut word = rng.u32(..) & 0xfe73_f380;
            word = match rng.bool() {
                true => word | 1 << 25 | 0x57,
                false => {
                    word & [!0, 0x03ff_ffff][rng.usize(..2)] | opcodes[rng.usize(..opcodes.len())]
                }
            };
            bytes.extend(word.to_le_bytes());
            if properties::code(&bytes) {
                finished += 1;
            } else {
                bytes.truncate(bytes.len() - 4);
            }
        }
    }
    assert!(finished > 300, "only {finished} kernels ran to their end");
}
