//! `std/real`: doubles, with the arithmetic of IEEE 754.

use std::{fmt, io};

use ddq_core::{Flow, ddq_op};

/// `a + b`.
#[ddq_op(path = "std/real/add", outputs(c), pure, foldable)]
#[inline]
pub fn add(a: f64, b: f64) -> f64 {
    a + b
}

/// `a - b`.
#[ddq_op(path = "std/real/sub", outputs(c), pure, foldable)]
#[inline]
pub fn sub(a: f64, b: f64) -> f64 {
    a - b
}

/// `a * b`.
#[ddq_op(path = "std/real/mul", outputs(c), pure, foldable)]
#[inline]
pub fn mul(a: f64, b: f64) -> f64 {
    a * b
}

/// `a / b`.
#[ddq_op(path = "std/real/div", outputs(c), pure, foldable)]
#[inline]
pub fn div(a: f64, b: f64) -> f64 {
    a / b
}

/// e to the power `x`.
#[ddq_op(path = "std/real/exp", outputs(y), pure, foldable)]
#[inline]
pub fn exp(x: f64) -> f64 {
    x.exp()
}

/// `1 / x`.
#[ddq_op(path = "std/real/inv", outputs(y), pure, foldable)]
#[inline]
pub fn inv(x: f64) -> f64 {
    1.0 / x
}

/// `a * b * c * d`, from left to right.
#[ddq_op(path = "std/real/mul4", outputs(y), pure, foldable)]
#[inline]
pub fn mul4(a: f64, b: f64, c: f64, d: f64) -> f64 {
    a * b * c * d
}

/// `x` rounded to the `float` that a kernel takes.
#[ddq_op(path = "std/real/to_float", outputs(y), pure)]
#[inline]
pub fn to_float(x: f64) -> f32 {
    x as f32
}

/// Whether `a < b`.
#[ddq_op(path = "std/real/lt", outputs(c), pure, foldable)]
#[inline]
pub fn lt(a: f64, b: f64) -> bool {
    a < b
}

/// Whether `a <= b`.
#[ddq_op(path = "std/real/le", outputs(c), pure, foldable)]
#[inline]
pub fn le(a: f64, b: f64) -> bool {
    a <= b
}

/// Whether `a == b`.
#[ddq_op(path = "std/real/eq", outputs(c), pure, foldable)]
#[inline]
pub fn eq(a: f64, b: f64) -> bool {
    a == b
}

/// Passes `x` on.
#[ddq_op(path = "std/real/copy", outputs(y), pure, foldable)]
#[inline]
pub fn copy(x: f64) -> f64 {
    x
}

/// Publishes `v` and is done: the first value of a loop.
#[ddq_op(path = "std/real/init", outputs(x), pure)]
#[inline]
pub fn init(v: f64) -> Flow<f64> {
    Flow::Last(v)
}

/// Writes `x` on one line, as C's `%.17g` does.
#[ddq_op(path = "std/real/print", write("stdout"))]
pub fn print(x: f64) -> io::Result<()> {
    crate::output::line(General(x))
}

/// Emits the sum of all values of `x`, added in order, when `x` ends.
#[ddq_op(path = "std/real/sum", outputs(total), pure, at_end = |total| Some(*total), writes_once)]
#[inline]
pub fn sum(x: f64, #[state] total: &mut f64) -> Option<f64> {
    *total += x;
    None
}

/// Reads a number such as `-1.5` or `2e-3`, with any spaces around it.
#[ddq_op(path = "std/real/parse", outputs(x), pure)]
pub fn parse(text: &str) -> Result<f64, String> {
    crate::parse::number(text, "a number")
}

/// The fewest digits that read back as `x`.
#[ddq_op(path = "std/real/to_str", outputs(text), pure)]
pub fn to_str(x: f64) -> String {
    format!("{x:?}")
}

/// `x` with this many digits after the point, from 0 to 255.
#[ddq_op(path = "std/real/fixed", outputs(text), pure)]
pub fn fixed(x: f64, digits: i32) -> Result<String, String> {
    let digits =
        u8::try_from(digits).map_err(|_| format!("{digits} digits are not from 0 to 255"))?;
    Ok(format!("{x:.*}", usize::from(digits)))
}

/// Displays as `%.17g`.
struct General(f64);

impl fmt::Display for General {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIGITS: i32 = 17;
        let (sign, size) = (
            if self.0.is_sign_negative() { "-" } else { "" },
            self.0.abs(),
        );
        if !size.is_finite() {
            return write!(f, "{sign}{}", if size.is_nan() { "nan" } else { "inf" });
        }
        // The style depends on the exponent after rounding.
        let scientific = format!("{size:.*e}", DIGITS as usize - 1);
        let (mantissa, exponent) = scientific.split_once('e').ok_or(fmt::Error)?;
        let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
        if (-4..DIGITS).contains(&exponent) {
            let fixed = format!("{size:.*}", (DIGITS - 1 - exponent) as usize);
            write!(f, "{sign}{}", without_trailing_zeros(&fixed))
        } else {
            write!(
                f,
                "{sign}{}e{exponent:+03}",
                without_trailing_zeros(mantissa)
            )
        }
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

#[cfg(test)]
mod tests {
    use super::General;

    #[test]
    fn prints_known_values() {
        let cases = [
            (0.6, "0.59999999999999998"),
            (-0.0, "-0"),
            (100.0, "100"),
            (1e16, "10000000000000000"),
            (1e17, "1e+17"),
            (0.0001, "0.0001"),
            (0.00001, "1.0000000000000001e-05"),
            (5e-324, "4.9406564584124654e-324"),
            (f64::INFINITY, "inf"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN.copysign(1.0), "nan"),
            (f64::NAN.copysign(-1.0), "-nan"),
        ];
        for (x, text) in cases {
            assert_eq!(General(x).to_string(), text);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn prints_as_the_c_library_does() {
        use std::ffi::{CStr, c_char, c_int};
        unsafe extern "C" {
            fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
        }
        let mut bits = 1_u64;
        for _ in 0..10_000 {
            bits = bits
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            // Any double, then short fractions, whose 18th digit is often an exact tie.
            let short = (bits >> 11 >> (bits % 40)) as f64 / f64::from(1 << (bits >> 8 & 15));
            for x in [f64::from_bits(bits), short] {
                let mut buffer = [0_u8; 40];
                // SAFETY: the format takes one double, and the size is the buffer's.
                unsafe {
                    snprintf(
                        buffer.as_mut_ptr().cast(),
                        buffer.len(),
                        c"%.17g".as_ptr(),
                        x,
                    )
                };
                let expected = CStr::from_bytes_until_nul(&buffer).unwrap();
                assert_eq!(General(x).to_string(), expected.to_str().unwrap());
            }
        }
    }
}
