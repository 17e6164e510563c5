//! Gauge files.

use examples::lqcd::{Gauge, Lattice, nersc};

fn sample() -> (Gauge, Vec<u8>) {
    let gauge = Gauge::random(Lattice::new([2, 4, 2, 2]).unwrap(), 0.4, 3);
    let mut file = Vec::new();
    nersc::write(&gauge, &mut file).unwrap();
    (gauge, file)
}

/// A constant field strength: the y link at x is `diag(i^x, i^-x, 1)`, and the others are 1.
/// So the xy plaquettes have the trace 1 and the others 3, if the order of sites and links is right.
fn flux(format: &str, rows: usize, encode: fn(f64) -> Vec<u8>, checksum: u32) -> Vec<u8> {
    let datatype = ["4D_SU3_GAUGE", "4D_SU3_GAUGE_3x3"][rows - 2];
    let mut file = format!(
        "BEGIN_HEADER\nDATATYPE = {datatype}\nDIMENSION_1 = 4\nDIMENSION_2 = 2\nDIMENSION_3=2\r\n\
         DIMENSION_4 = 2\nCHECKSUM = {checksum:x}\nLINK_TRACE = 0.8333333\nPLAQUETTE = 0.8888889\n\
         {format}\nEND_HEADER\n"
    )
    .into_bytes();
    for link in 0..32 * 4 {
        let power = if link % 4 == 1 { link / 4 % 4 } else { 0 };
        let (re, im) = [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)][power];
        let mut entries = [0.0; 18];
        (entries[0], entries[1], entries[8], entries[9], entries[16]) = (re, im, re, 0.0 - im, 1.0);
        file.extend(entries[..6 * rows].iter().flat_map(|&x| encode(x)));
    }
    file
}

#[test]
fn a_field_comes_back_exactly() {
    let (gauge, file) = sample();
    assert!(nersc::parse(&file).unwrap() == gauge);
}

#[test]
fn every_layout_gives_the_same_field() {
    // A row has one entry ±1, and an even number of them are negative, so their signs cancel.
    let (single, double) = (0x3f80_0000_u32, 0x3ff0_0000_u32);
    let sum = |one: u32, rows: u32| one.wrapping_mul(128 * rows);
    let files = [
        flux("", 2, |x| (x as f32).to_be_bytes().into(), sum(single, 2)),
        flux(
            "FLOATING_POINT = IEEE32",
            3,
            |x| (x as f32).to_le_bytes().into(),
            sum(single, 3),
        ),
        flux(
            "FLOATING_POINT = IEEE32",
            3,
            |x| (x as f32).to_be_bytes().into(),
            sum(single, 3),
        ),
        flux(
            "FLOATING_POINT = IEEE64BIG",
            2,
            |x| x.to_be_bytes().into(),
            sum(double, 2),
        ),
        flux(
            "FLOATING_POINT = IEEE64LITTLE",
            3,
            |x| x.to_le_bytes().into(),
            sum(double, 3),
        ),
    ];
    let fields = files.map(|file| nersc::parse(&file).unwrap());
    assert!(fields.iter().all(|field| *field == fields[0]));
    assert!((fields[0].plaquette() - 8.0 / 9.0).abs() < 1e-12);
}

#[test]
fn a_damaged_file_is_refused_with_the_cause() {
    let (_, file) = sample();
    let refused = |file: &[u8], cause: &str| {
        let error = nersc::parse(file).map(drop).unwrap_err();
        assert!(error.contains(cause), "{error}");
    };
    let edited = |old: &str, new: &str| {
        let at = file
            .windows(old.len())
            .position(|text| text == old.as_bytes())
            .unwrap();
        [&file[..at], new.as_bytes(), &file[at + old.len()..]].concat()
    };
    refused(b"", "not a NERSC file");
    refused(&file[..40], "no END_HEADER");
    refused(
        &file[..file.len() - 1],
        "calls for 18432 bytes of links, but 18431",
    );
    refused(&[&file[..file.len() - 4], b"oops"].concat(), "CHECKSUM is");
    refused(&edited("_1 = 2", "_1 = 3"), "not all even");
    refused(&edited("_1 = 2", "_1 = -2"), "DIMENSION_1 cannot be \"-2\"");
    refused(&edited("_1 = 2", "_1 = 4000000000"), "too many sites");
    refused(&edited("SU3", "SU2"), "not an SU(3)");
    refused(&edited("IEEE64BIG", "VAX"), "\"VAX\" is unknown");
    refused(&edited("PLAQUETTE = 0", "PLAQUETTE = 1"), "PLAQUETTE is 1.");
    refused(&edited("LINK_TRACE", "TRACE"), "has no LINK_TRACE");
}
