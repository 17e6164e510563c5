//! Compiles code for each kind of host vector instructions, and picks one at run time.

#![allow(unsafe_code)]

use super::worker::Worker;
use crate::Error;

/// The host instructions that run a warp's lanes. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Simd {
    /// Those of the build's target, such as SSE2 or NEON.
    Portable,
    /// AVX2 and FMA.
    Avx2,
    /// AVX-512 F, VL, DQ and BW.
    Avx512,
}

impl Simd {
    /// Those that this host has, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [Self::Portable, Self::Avx2, Self::Avx512];
        all.into_iter().filter(|simd| match simd {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Avx2::detect().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Avx512::detect().is_some(),
            _ => *simd == Self::Portable,
        })
    }
}

/// Proof that the host has a kind of vector instructions.
pub trait Host: Copy {
    /// Runs an `#[inline(always)]` closure in a function of its own that uses them.
    fn call<R>(self, work: impl FnOnce() -> R) -> R;
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Host for Portable {
    #[inline(never)]
    fn call<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! host {
    ($name:ident: $($feature:tt)*) => {
        #[derive(Clone, Copy)]
        struct $name(());

        impl $name {
            fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }
        }

        impl Host for $name {
            #[inline(always)]
            fn call<R>(self, work: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])*
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: only `detect` makes a `Self`, and it has found every one of the features.
                unsafe { enabled(work) }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
host!(Avx2: "avx2" "fma" "bmi1" "bmi2" "popcnt");
#[cfg(target_arch = "x86_64")]
host!(Avx512: "avx2" "fma" "bmi1" "bmi2" "popcnt" "avx512f" "avx512vl" "avx512dq" "avx512bw");

/// Runs the worker with the best instructions that the host has, up to `most`.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn work<const N: usize>(worker: &mut Worker<N>, most: Simd) -> Result<(), Error> {
    #[cfg(target_arch = "x86_64")]
    if let Some(host) = Avx512::detect().filter(|_| most >= Simd::Avx512) {
        return worker.work::<false>(host);
    } else if let Some(host) = Avx2::detect().filter(|_| most >= Simd::Avx2) {
        return worker.work::<false>(host);
    }
    worker.work::<false>(Portable)
}
