//! Compiles the interpreter for each kind of host vector instructions, and picks one.

#![allow(unsafe_code)]

use super::worker::Worker;
use crate::{Error, Simd};

pub fn is_available(simd: Simd) -> bool {
    match simd {
        Simd::Portable => true,
        #[cfg(target_arch = "x86_64")]
        Simd::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
        #[cfg(target_arch = "x86_64")]
        Simd::Avx512 => {
            is_available(Simd::Avx2)
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512bw")
        }
        #[cfg(not(target_arch = "x86_64"))]
        _ => false,
    }
}

/// Runs the worker with the best instructions that the host has, up to `most`.
pub fn work<const N: usize>(worker: &mut Worker<N>, most: Simd) -> Result<(), Error> {
    match Simd::ALL
        .iter()
        .rfind(|&&simd| simd <= most && is_available(simd))
    {
        // SAFETY: the host has every feature that the function enables.
        #[cfg(target_arch = "x86_64")]
        Some(Simd::Avx512) => unsafe { avx512(worker) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Some(Simd::Avx2) => unsafe { avx2(worker) },
        _ => portable(worker),
    }
}

#[inline(never)]
fn portable<const N: usize>(worker: &mut Worker<N>) -> Result<(), Error> {
    worker.work::<false>()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2<const N: usize>(worker: &mut Worker<N>) -> Result<(), Error> {
    worker.work::<false>()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
fn avx512<const N: usize>(worker: &mut Worker<N>) -> Result<(), Error> {
    worker.work::<false>()
}
