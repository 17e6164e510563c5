//! The work of a firing, as `peers/peers.cpp` defines it.

#[inline]
pub fn mix(x: u64) -> u64 {
    (x ^ (x >> 29))
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        .wrapping_add(1)
}

#[inline]
pub fn work(x: u64, rounds: u32) -> u64 {
    (0..rounds).fold(x, |x, _| mix(x))
}
