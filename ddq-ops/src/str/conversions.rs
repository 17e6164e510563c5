//! C's formats, with each value checked against its conversion.

use std::fmt::Write;
use std::ops::Range;

use ddq_core::raw::{Access, Draft, Effects, Origin, Ports, Signature};
use ddq_core::typed::{Anything, Template};

use crate::by_hand::{borrowed, by_hand, fresh, is};
use crate::parse::{self, quoted};
use crate::str::scalar::{self, Scalar, Scalars};

// SAFETY: `instantiate` keeps to the signature.
by_hand! {
    /// `template`, with a number or a text for each of C's conversions, such as `%5d`, `%.3e` or `%s`.
    ///
    /// It knows `d i u o x X f F e E g G c s` and `%%`, with flags, a width and a precision of up to
    /// 4096. `%s` takes any value, and counts characters. A text may stand for the number that it
    /// spells. A value that does not fit its conversion fails the run, as `2.5` for `%d` does.
    unsafe printf: [String = is::<String>()] < [String = is::<String>(), Anything = PortType::Any],
    signature: Signature {
        name: "std/str/printf",
        inputs: &[borrowed("template")],
        outputs: &[fresh("text")],
        more_inputs: Some(Access::Borrow),
        effects: Effects::PURE,
        can_fail: true,
        ..Signature::PLAIN
    },
    composite: true,
    body: Template(instantiate),
}

unsafe fn instantiate(draft: &mut Draft, ports: Ports, origin: Origin) -> Range<usize> {
    // SAFETY: the signature is as `place` asks, and the output is a `String`.
    unsafe { scalar::place(format, printf::SIGNATURE, draft, ports, origin) }
}

/// The greatest width and precision.
const WIDEST: usize = 4096;

fn format(values: Scalars) -> Result<String, String> {
    let Some(Scalar::Text(template)) = values.next() else {
        unreachable!("the first input is a string")
    };
    let given = values.len();
    let miscounted = |what| {
        format!(
            "{} has {what} conversions than its {given} values",
            quoted(&template)
        )
    };
    let (mut text, mut rest) = (String::with_capacity(2 * template.len()), &*template);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let conversion;
        (conversion, rest) = Conversion::parse(after).ok_or_else(|| {
            format!(
                "{} is no conversion that `printf` knows; write `%%` for a percent sign",
                quoted(&rest[before.len()..])
            )
        })?;
        match conversion.letter {
            '%' => text.push('%'),
            _ => conversion.write(values.next().ok_or_else(|| miscounted("more"))?, &mut text)?,
        }
    }
    match values.len() {
        0 => Ok(text + rest),
        _ => Err(miscounted("fewer")),
    }
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// The conversion that `text` starts with, and what follows it.
    fn parse(mut text: &'a str) -> Option<(Self, &'a str)> {
        let mut take = |wanted: &str| {
            let length = text.find(|c| !wanted.contains(c)).unwrap_or(text.len());
            let taken;
            (taken, text) = text.split_at(length);
            taken
        };
        let size = |digits: &str| match digits {
            "" => Some(0),
            _ => digits.parse().ok().filter(|&size| size <= WIDEST),
        };
        let (flags, width) = (take("-+ #0"), size(take("0123456789"))?);
        let precision = match take(".") {
            "" => None,
            "." => Some(size(take("0123456789"))?),
            _ => return None,
        };
        let is_long = take("hlLjzt").contains(['l', 'j', 'z', 't']);
        let letter = (text.chars().next()).filter(|&c| "diuoxXfFeEgGcs%".contains(c))?;
        let conversion = Self {
            flags,
            width,
            precision,
            is_long,
            letter,
        };
        Some((conversion, &text[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has('+'), self.has(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn write(&self, value: Scalar, text: &mut String) -> Result<(), String> {
        // Zeros, where they may fill the width, go between the prefix and the body.
        let (prefix, mut body, takes_zeros) = match (self.letter, &value) {
            ('s', _) | ('c', Scalar::Text(_)) => {
                let most = if self.letter == 'c' {
                    Some(1)
                } else {
                    self.precision
                };
                let all = value.to_string();
                (
                    "",
                    all.chars().take(most.unwrap_or(usize::MAX)).collect(),
                    false,
                )
            }
            ('c', _) => {
                let code = u32::try_from(self.whole(&value)?)
                    .ok()
                    .and_then(char::from_u32);
                (
                    "",
                    code.ok_or_else(|| format!("{value} is no character"))?
                        .into(),
                    false,
                )
            }
            ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => {
                let (prefix, digits) = self.integer(self.whole(&value)?);
                (prefix, digits, self.precision.is_none())
            }
            _ => {
                let (x, letter) = (number(&value)?, self.letter.to_ascii_lowercase());
                let digits = real(x.abs(), letter, self.precision.unwrap_or(6), self.has('#'));
                (self.sign(x.is_sign_negative()), digits, x.is_finite())
            }
        };
        if self.letter.is_ascii_uppercase() {
            body.make_ascii_uppercase();
        }
        let room = self.width.saturating_sub(prefix.len());
        let _ = match (self.has('-'), self.has('0') && takes_zeros) {
            (true, _) => write!(text, "{prefix}{body:<room$}"),
            (_, true) => write!(text, "{prefix}{body:0>room$}"),
            _ => write!(text, "{:>1$}", prefix.to_owned() + &body, self.width),
        };
        Ok(())
    }

    fn whole(&self, value: &Scalar) -> Result<i128, String> {
        match value {
            &Scalar::Integer(n) => Ok(n),
            Scalar::Text(text) if let Ok(n) = text.trim().parse() => Ok(n),
            _ => match number(value)? {
                x if x.fract() == 0.0 && x.abs() < i128::MAX as f64 => Ok(x as i128),
                _ => Err(format!(
                    "`%{}` takes an integer, not {value}; `%.0f` rounds",
                    self.letter
                )),
            },
        }
    }

    /// The sign or the mark of the base, and the digits.
    fn integer(&self, n: i128) -> (&'static str, String) {
        let is_signed = matches!(self.letter, 'd' | 'i');
        let size = match n {
            _ if is_signed || n >= 0 => n.unsigned_abs(),
            _ if !self.is_long && i32::try_from(n).is_ok() => (n as u32).into(),
            _ => (n as u64).into(),
        };
        let least = self.precision.unwrap_or(1);
        let digits = match self.letter {
            _ if size == 0 && least == 0 => String::new(),
            'o' => format!("{size:0least$o}"),
            'x' | 'X' => format!("{size:0least$x}"),
            _ => format!("{size:0least$}"),
        };
        let prefix = match (self.letter, self.has('#')) {
            _ if is_signed => self.sign(n < 0),
            ('o', true) if !digits.starts_with('0') => "0",
            ('x', true) if size != 0 => "0x",
            ('X', true) if size != 0 => "0X",
            _ => "",
        };
        (prefix, digits)
    }
}

fn number(value: &Scalar) -> Result<f64, String> {
    Ok(match *value {
        Scalar::Integer(n) => n as f64,
        Scalar::Real(x) => x,
        Scalar::Float(x) => x.into(),
        Scalar::Bool(truth) => truth.into(),
        Scalar::Text(ref text) => parse::real(text)?,
    })
}

/// `x` as `%.{precision}{letter}` gives it, for `e`, `f` or `g`. `keeps_point` is the flag `#`.
pub(crate) fn real(x: f64, letter: char, precision: usize, keeps_point: bool) -> String {
    if !x.is_finite() {
        let sign = if x.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if x.is_nan() { "nan" } else { "inf" });
    }
    let scientific = |decimals: usize| {
        let text = format!("{x:.decimals$e}");
        let (digits, exponent) = text.split_once('e').expect("`{:e}` has an exponent");
        (digits.to_owned(), exponent.parse::<isize>().ok())
    };
    let significant = precision.max(1) as isize;
    let (mut digits, exponent) = match letter {
        'f' => (format!("{x:.precision$}"), None),
        'e' => scientific(precision),
        // The style depends on the exponent after rounding.
        _ => match scientific(significant as usize - 1) {
            (_, Some(exponent)) if (-4..significant).contains(&exponent) => (
                format!("{x:.*}", (significant - 1 - exponent) as usize),
                None,
            ),
            other => other,
        },
    };
    match (digits.contains('.'), keeps_point) {
        (false, true) => digits.push('.'),
        (true, false) if letter == 'g' => {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        _ => {}
    }
    match exponent {
        Some(exponent) => format!("{digits}e{exponent:+03}"),
        None => digits,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::ffi::{CStr, CString};

    use super::{Scalar, format};

    #[test]
    fn it_writes_what_the_c_library_does() {
        let mut bits = 1_u64;
        let special = [
            0.0,
            -0.0,
            1e16,
            1e17,
            1e-4,
            1e-5,
            5e-324,
            f64::INFINITY,
            -f64::NAN,
        ];
        for round in 0..20_000 {
            bits = (bits.wrapping_mul(6_364_136_223_846_793_005))
                .wrapping_add(1_442_695_040_888_963_407);
            let pick = |shift: u32, all: &[&'static str]| all[(bits >> shift) as usize % all.len()];
            let flags = pick(20, &["", "-", "+", " ", "#", "0", "+0", "#0", "-#"]);
            let size = pick(28, &["", "12", ".0", ".3", "25.6", ".17"]);
            let letter = pick(36, &["f", "e", "g", "G", "E", "ld", "lu", "lo", "lx", "lX"]);
            let template = format!("<%{flags}{size}{letter}>%%");
            // Any double, and short fractions, whose next digit is often an exact tie.
            let short = (bits >> 11 >> (bits % 53)) as f64 / f64::from(1 << (bits >> 8 & 15));
            let x = [f64::from_bits(bits), short, special[round / 3 % 9]][round % 3];
            let n = bits as i64 >> (bits % 64);

            let (mut room, c_template) = ([0_u8; 512], CString::new(&*template).unwrap());
            let (to, c_template) = (room.as_mut_ptr().cast(), c_template.as_ptr());
            let value = if letter.starts_with('l') {
                // SAFETY: the template takes one long, and the size is the buffer's.
                unsafe { libc::snprintf(to, 512, c_template, n) };
                Scalar::Integer(n.into())
            } else {
                // SAFETY: the template takes one double, and the size is the buffer's.
                unsafe { libc::snprintf(to, 512, c_template, x) };
                Scalar::Real(x)
            };
            let expected = CStr::from_bytes_until_nul(&room).unwrap().to_str().unwrap();
            let found = format(&mut [Scalar::Text((&template).into()), value].into_iter());
            assert_eq!(found.unwrap(), expected, "{template} of {x:?} or {n}");
        }
    }
}
