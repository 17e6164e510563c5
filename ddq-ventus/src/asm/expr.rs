//! Evaluates operands that are numbers.

use crate::file::quote;

/// Gives the value of a name, or the message for having none.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Result<i64, String>;

/// Binary operators, loosest first, as in C.
const LEVELS: [&[&str]; 6] = [
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
];
const MAX_DEPTH: usize = 32;

pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

pub fn is_name(text: &str) -> bool {
    text.chars().all(is_name_char) && text.starts_with(|c: char| !c.is_ascii_digit())
}

/// Whether it refers to a numbered label, as `1b` and `1f` do.
pub fn is_numbered(text: &str) -> bool {
    let digits = text.strip_suffix(['b', 'f']).unwrap_or("");
    !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit())
}

pub fn evaluate(text: &str, lookup: Lookup) -> Result<i64, String> {
    let mut parser = Parser {
        whole: text,
        rest: text,
        lookup,
        depth: 0,
    };
    let value = parser.binary(0)?;
    if parser.rest.trim().is_empty() {
        Ok(value)
    } else {
        Err(parser.unexpected())
    }
}

struct Parser<'a> {
    whole: &'a str,
    rest: &'a str,
    lookup: Lookup<'a>,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn unexpected(&self) -> String {
        match self.rest.trim_start().chars().next() {
            Some(c) => format!("unexpected {c:?} in {}", quote(self.whole)),
            None if self.whole.is_empty() => "an operand is missing".into(),
            None => format!("{} ends too soon", quote(self.whole)),
        }
    }

    fn binary(&mut self, level: usize) -> Result<i64, String> {
        let Some(operators) = LEVELS.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            let shift = u32::try_from(right).ok().filter(|&bits| bits < 63);
            let value = match operator {
                "|" => Some(left | right),
                "^" => Some(left ^ right),
                "&" => Some(left & right),
                "<<" => shift.and_then(|bits| left.checked_mul(1 << bits)),
                ">>" => shift.map(|bits| left >> bits),
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                _ => left.checked_div(right),
            };
            left = value
                .ok_or_else(|| format!("{} overflows or divides by zero", quote(self.whole)))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<i64, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!(
                "{} nests more than {MAX_DEPTH} deep",
                quote(self.whole)
            ));
        }
        let value = if self.eat("-") {
            self.unary()?.wrapping_neg()
        } else if self.eat("+") {
            self.unary()?
        } else if self.eat("~") {
            !self.unary()?
        } else if self.eat("%hi") {
            i64::from(word(self.unary()?)?.wrapping_add(0x800) >> 12)
        } else if self.eat("%lo") {
            i64::from((word(self.unary()?)? << 20) as i32 >> 20)
        } else if self.eat("(") {
            let value = self.binary(0)?;
            if !self.eat(")") {
                return Err(self.unexpected());
            }
            value
        } else {
            self.atom()?
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self) -> Result<i64, String> {
        let text = self.rest.trim_start();
        let (token, rest) = text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()));
        if token.is_empty() {
            return Err(self.unexpected());
        }
        self.rest = rest;
        if is_name(token) || is_numbered(token) {
            return (self.lookup)(token);
        }
        let (digits, radix) = match token.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16),
            Some(("0b" | "0B", digits)) => (digits, 2),
            _ if token.starts_with('0') => (token, 8),
            _ => (token, 10),
        };
        i64::from_str_radix(digits, radix)
            .map_err(|_| format!("{} is not an integer", quote(token)))
    }
}

/// A value as `bits` bits, whether it was meant as signed or not.
fn truncate(value: i64, bits: u32) -> Result<u32, String> {
    if (-1 << (bits - 1)..1 << bits).contains(&value) {
        Ok(value as u32)
    } else {
        Err(format!("{value} does not fit in {bits} bits"))
    }
}

pub fn bytes(value: i64, size: usize) -> Result<Vec<u8>, String> {
    Ok(truncate(value, 8 * size as u32)?.to_le_bytes()[..size].to_vec())
}

pub fn word(value: i64) -> Result<u32, String> {
    truncate(value, 32)
}
