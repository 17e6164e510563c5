//! The float formats that a lane can hold, and their conversion to and from doubles.

/// How floats lie in a 32-bit word. The first of a pair is in the low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    /// An `F32` of which only the top ten bits of the fraction are read.
    Tf32,
    F16,
    Bf16,
    F16x2,
    Bf16x2,
}

impl Format {
    /// The floats in a word.
    #[inline(always)]
    pub fn count(self) -> usize {
        match self {
            Self::F16x2 | Self::Bf16x2 => 2,
            _ => 1,
        }
    }

    /// The bits of the exponent and of the fraction, and the unused bits below them.
    #[inline(always)]
    fn fields(self) -> (u32, u32, u32) {
        match self {
            Self::F32 => (8, 23, 0),
            Self::Tf32 => (8, 10, 13),
            Self::F16 | Self::F16x2 => (5, 10, 0),
            Self::Bf16 | Self::Bf16x2 => (8, 7, 0),
        }
    }

    /// The value of one of a word's floats.
    #[inline(always)]
    pub fn unpack(self, word: u32, index: usize) -> f64 {
        let (exponent_bits, fraction_bits, unused) = self.fields();
        let (bits, top) = (word >> (16 * index) >> unused, (1 << exponent_bits) - 1);
        let (exponent, fraction) = (bits >> fraction_bits & top, bits % (1 << fraction_bits));
        let size = if exponent < top {
            let significand = fraction | exponent.min(1) << fraction_bits;
            let scale = exponent.max(1) as i32 - (top / 2 + fraction_bits) as i32;
            f64::from(significand) * power_of_two(scale)
        } else if fraction == 0 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        let negative = bits >> (exponent_bits + fraction_bits) & 1 == 1;
        if negative { -size } else { size }
    }

    /// A word that holds only this float, rounded to nearest even. A NaN is the canonical one.
    #[inline(always)]
    pub fn pack(self, value: f64, index: usize) -> u32 {
        let (exponent_bits, fraction_bits, unused) = self.fields();
        let top: u32 = (1 << exponent_bits) - 1;
        let bias = top as i32 / 2;
        let bits = if value.is_nan() {
            (top << 1 | 1) << (fraction_bits - 1)
        } else {
            // The first power of two that is too large has the bits of infinity.
            let size = value.abs().min(power_of_two(bias + 1));
            let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(1 - bias);
            let significand = size * power_of_two(fraction_bits as i32 - exponent);
            // Adding lets the leading one, and any carry from rounding, raise the exponent.
            let size = ((exponent + bias - 1) << fraction_bits) as u32
                + significand.round_ties_even() as u32;
            u32::from(value.is_sign_negative()) << (exponent_bits + fraction_bits) | size
        };
        bits << unused << (16 * index)
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
