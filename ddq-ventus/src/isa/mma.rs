//! Matrix multiply-accumulate: D = A × B + C over a whole warp, with D in place of C.
//!
//! A matrix fills consecutive registers: first the floats of a word, then the lanes of a register.

use super::format::Format;

/// The lanes that take part.
pub const LANES: usize = 32;
/// The most rows or columns of a matrix.
const SIDE: usize = 16;

/// A is m × k, B is k × n, and C is m × n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mma {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Whether neighbours in A differ in k, which the mnemonic calls `row`. Otherwise they differ in m.
    pub a_along_k: bool,
    /// The same for B, whose `row` is therefore a row of the transposed matrix.
    pub b_along_k: bool,
    pub input: Format,
    pub output: Format,
}

impl Mma {
    /// How many registers A, B and C take.
    pub fn registers(&self) -> [usize; 3] {
        let (input, output) = (self.input.count(), self.output.count());
        let words = [
            self.m * self.k / input,
            self.k * self.n / input,
            self.m * self.n / output,
        ];
        words.map(|words| words / LANES)
    }

    /// Computes D's words from those of A, B and C. Each sum is of 32-bit floats, in the order of k.
    pub fn apply(&self, [a, b, c]: [&[u32]; 3], d: &mut [u32]) {
        let Self {
            m,
            n,
            k,
            input,
            output,
            ..
        } = *self;
        let read = |words: &[u32], format: Format, index: usize| {
            format.unpack(words[index / format.count()], index % format.count()) as f32
        };
        let mut sums = [[0f32; SIDE]; SIDE];
        for index in 0..m * n {
            sums[index / n][index % n] = read(c, output, index);
        }
        for step in 0..k {
            let mut b_row = [0f32; SIDE];
            for (j, value) in b_row[..n].iter_mut().enumerate() {
                *value = read(
                    b,
                    input,
                    if self.b_along_k {
                        j * k + step
                    } else {
                        step * n + j
                    },
                );
            }
            for (i, row) in sums[..m].iter_mut().enumerate() {
                let x = read(
                    a,
                    input,
                    if self.a_along_k {
                        i * k + step
                    } else {
                        step * m + i
                    },
                );
                row.iter_mut().zip(b_row).for_each(|(sum, y)| *sum += x * y);
            }
        }
        d.fill(0);
        for index in 0..m * n {
            let sum = sums[index / n][index % n].into();
            d[index / output.count()] |= output.pack(sum, index % output.count());
        }
    }
}
