//! Launch dumps, whole and damaged.

use ddq_ventus::{Dump, Options, Program, Replay};

use crate::support::{COLLATZ, collatz, dump, words};

#[test]
fn memory_lasts_from_dump_to_dump() {
    let program = Program::from_assembly(COLLATZ).unwrap();
    let (kernel, mut replay) = (program.kernel("collatz").unwrap(), Replay::new(&program));
    let numbers: Vec<u32> = (2..34).collect();
    for (metadata, data) in [dump(&kernel, Some(&numbers)), dump(&kernel, None)] {
        replay
            .run(&Dump::parse(&metadata, &data).unwrap(), &Options::new())
            .unwrap();
    }
    let expected: Vec<_> = numbers.into_iter().map(collatz).map(collatz).collect();
    assert_eq!(words(replay.buffer(0x9000_0000).unwrap()), expected);
}

#[test]
fn a_damaged_dump_is_refused_with_the_cause() {
    let program = Program::from_assembly(COLLATZ).unwrap();
    let (metadata, data) = dump(&program.kernel("collatz").unwrap(), Some(&[1; 32]));
    let changed = |index: usize, word: &str| {
        let mut lines: Vec<_> = metadata.lines().collect();
        lines[2 * index] = word;
        (lines.join("\r\n"), data.clone())
    };
    for ((metadata, data), message) in [
        ((String::new(), data.clone()), "ends after 0"),
        (
            (metadata.clone(), data[9..].into()),
            "data ends inside the buffer at 0x90000000",
        ),
        (
            (metadata.clone(), data.clone() + "0"),
            "1 words after its last buffer",
        ),
        (changed(0, "xyz"), "line 1 of the metadata is `xyz`"),
        (changed(0, "4"), "starts at 0x4"),
        (changed(5, "0"), "1 to 32 lanes, not 0"),
        (changed(6, "ffffffff"), "1 to 4096 work-items"),
        (changed(13, "4"), "4 buffers need 52"),
        (changed(13, "ffffffff"), "limit of 1024"),
        (changed(14, "90000000"), "overlaps another"),
        (changed(14, "1000"), "not whole pages from 0x90000000"),
        (changed(14, "80000000"), "another program"),
        (changed(20, "7fffffff"), "1024 MiB of device memory"),
    ] {
        let run = |dump| Replay::new(&program).run(&dump, &Options::new());
        let error = Dump::parse(&metadata, &data)
            .and_then(run)
            .unwrap_err()
            .to_string();
        assert!(error.contains(message), "{message}: {error}");
    }
}

#[test]
fn a_local_argument_of_a_dump_belongs_to_each_workgroup() {
    let source = "k: lw t0, 0(a0); lw t1, 0(t0); bnez t1, 1f; sw t0, 0(t0); ret; 1: ebreak";
    let program = Program::from_assembly(source).unwrap();
    let (metadata, data) = dump(&program.kernel("k").unwrap(), Some(&[0]));
    let [metadata, data] = [metadata, data].map(|text| text.replace("90000000", "7fffe000"));
    let mut replay = Replay::new(&program);
    replay
        .run(&Dump::parse(&metadata, &data).unwrap(), &Options::new())
        .unwrap();
    assert_eq!(replay.buffer(0x7fff_e000), None);
}
