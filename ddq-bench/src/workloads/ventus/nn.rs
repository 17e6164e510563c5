//! The distance of 2²⁰ places from one point.

use std::hint::black_box;
use std::time::Duration;

use ddq_ventus::{Arg, Error, Grid, Kernel, Options, Program};

use super::{Work, checksum};
use crate::turns::timed;
use crate::work::mix;

const N: u32 = 1 << 20;
const POINT: [f32; 2] = [30.0, 90.0];

pub struct Nearest {
    kernel: Kernel,
    places: Vec<[f32; 2]>,
    distances: Vec<f32>,
}

impl Nearest {
    pub fn new(program: &Program) -> Result<Self, Error> {
        // Eighths square exactly, so it does not matter that the kernel fuses a multiplication.
        let degrees = |seed, most: u64| ((mix(mix(seed)) >> 32) % (8 * most)) as f32 / 8.0;
        let place = |i: u64| [degrees(2 * i, 90), degrees(2 * i + 1, 180)];
        Ok(Self {
            kernel: program.kernel("NearestNeighbor")?,
            places: (0..N.into()).map(place).collect(),
            distances: vec![0.0; N as usize],
        })
    }

    fn take_checksum(&mut self) -> u64 {
        checksum(
            self.distances
                .iter_mut()
                .map(|distance| std::mem::take(distance).to_bits()),
        )
    }
}

impl Work for Nearest {
    fn simulate(&mut self, options: &Options) -> Result<(Duration, u64, u64), Error> {
        let arguments = [
            Arg::read(&self.places),
            Arg::write(&mut self.distances),
            Arg::value(N),
        ];
        let arguments = arguments.into_iter().chain(POINT.map(Arg::value));
        let (time, stats) = timed(|| self.kernel.launch(Grid::new(&[N])?, arguments, options));
        Ok((time, stats?.instructions, self.take_checksum()))
    }

    fn plain(&mut self) -> Option<(Duration, u64)> {
        let (time, ()) = timed(|| {
            for (distance, place) in self.distances.iter_mut().zip(black_box(&self.places)) {
                let [a, b] = [POINT[0] - place[0], POINT[1] - place[1]];
                *distance = (a * a + b * b).sqrt();
            }
        });
        Some((time, self.take_checksum()))
    }
}
