//! The arithmetic that the operators and the reference interpreter share.

pub fn mix(a: u64, b: u64) -> u64 {
    let x = (a.rotate_left(17) ^ b)
        .wrapping_add(1)
        .wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x ^ (x >> 29)
}

/// The items that a pure generator makes of `x`: up to four.
pub fn spread(id: u64, x: u64) -> impl Iterator<Item = u64> {
    // It does not tell ahead when it will run out.
    (0..).map_while(move |item| (item < x % 5).then(|| mix(id + item, x)))
}

/// Fails now and then.
pub fn risky(id: u64, x: u64) -> Option<u64> {
    Some(mix(id, x)).filter(|y| y % 200 > 0)
}

/// True half of the time for an even `id`, and nearly always for an odd one.
pub fn test(id: u64, x: u64) -> bool {
    !mix(id, x).is_multiple_of(2 + 14 * (id % 2))
}
