//! Parses a formula, with C's precedence and `^` or `**` for a power.

use std::ops::Range;

use unicode_ident::{is_xid_continue, is_xid_start};

use super::Operation::{self, And, Arithmetic, Choose, Compare, Convert, Maths, Not, Or, Test};
use super::{Fault, Form, Term, Type};
use crate::{limits, near_miss};

/// Each infix symbol, before any that is its prefix, and how tightly it binds.
const INFIX: [(&str, Operation, u8); 16] = [
    ("?", Choose, 1),
    ("||", Or, 2),
    ("&&", And, 3),
    ("==", Compare("eq"), 4),
    ("!=", Compare("ne"), 4),
    ("<=", Compare("le"), 5),
    (">=", Compare("ge"), 5),
    ("<", Compare("lt"), 5),
    (">", Compare("gt"), 5),
    ("+", Arithmetic("add"), 6),
    ("-", Arithmetic("sub"), 6),
    ("**", Maths("pow"), POWER),
    ("^", Maths("pow"), POWER),
    ("*", Arithmetic("mul"), 7),
    ("/", Arithmetic("div"), 7),
    ("%", Arithmetic("rem"), 7),
];

/// A power binds more tightly than a sign before it: `-x^2` is `-(x^2)`.
const POWER: u8 = 8;

/// Each function's name, its operation and its number of arguments.
fn functions() -> impl Iterator<Item = (&'static str, Operation, usize)> {
    const OF_ONE_REAL: &str = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan \
        sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma floor ceil round rint trunc fabs";
    let groups: [(&str, fn(_) -> _, _); 6] = [
        (OF_ONE_REAL, Maths, 1),
        ("pow atan2 hypot fmod fmin fmax copysign", Maths, 2),
        ("fma", Maths, 3),
        ("isnan isinf isfinite", Test, 1),
        ("abs", Arithmetic, 1),
        ("min max", Arithmetic, 2),
    ];
    let named = (groups.into_iter()).flat_map(|(names, make, arity)| {
        names.split(' ').map(move |name| (name, make(name), arity))
    });
    named.chain([Type::Int, Type::Long, Type::Real].map(|ty| (ty.name(), Convert(ty), 1)))
}

/// The free names of `text`, and its term.
pub(super) fn parse(text: &str) -> Result<(Vec<String>, Term), Fault> {
    let mut parser = Parser {
        text,
        at: 0,
        ports: Vec::new(),
        operands: 0,
    };
    let term = parser.term(0)?;
    match parser.rest() {
        "" => Ok((parser.ports, term)),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    ports: Vec<String>,
    /// How many have been begun. The limit on them also bounds every recursion over a term.
    operands: usize,
}

impl<'a> Parser<'a> {
    /// Passes over spaces, and gives what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let sees = self.rest().starts_with(symbol);
        self.at += if sees { symbol.len() } else { 0 };
        sees
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Fault> {
        match self.eat(symbol) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{symbol}`"))),
        }
    }

    fn expected(&mut self, what: &str) -> Fault {
        let Some(found) = self.rest().chars().next() else {
            return Fault::new(
                self.at..self.at,
                format!("expected {what} at the formula's end"),
            );
        };
        let message = format!(
            "expected {what} in the formula, found `{}`",
            found.escape_debug()
        );
        let fault = Fault::new(self.at..self.at + found.len_utf8(), message);
        match found {
            '=' | '&' | '|' => fault.remedy(format!("did you mean `{found}{found}`?")),
            _ if !found.is_ascii() && !is_xid_start(found) => fault.remedy("type the ASCII symbol"),
            _ => fault,
        }
    }

    /// A term whose infix operators all bind at least as tightly as `least`.
    fn term(&mut self, least: u8) -> Result<Term, Fault> {
        let mut left = self.operand()?;
        loop {
            let rest = self.rest();
            let infix = INFIX.iter().find(|(symbol, ..)| rest.starts_with(symbol));
            let Some(&(symbol, operation, binds)) = infix.filter(|(.., binds)| *binds >= least)
            else {
                return Ok(left);
            };
            self.at += symbol.len();
            let (start, mut operands) = (left.at.start, vec![left]);
            if operation == Choose {
                operands.push(self.term(0)?);
                self.expect(":")?;
            }
            let groups_leftwards = operation != Choose && binds != POWER;
            let right = self.term(binds + u8::from(groups_leftwards))?;
            let at = start..right.at.end;
            if let (Arithmetic("div"), &Form::Int(a), &Form::Int(b)) =
                (operation, &operands[0].form, &right.form)
                && a.checked_rem(b).is_some_and(|rest| rest != 0)
            {
                let fault = Fault::new(
                    at,
                    format!("`{a}/{b}` divides integers, and so is {}", a / b),
                );
                return Err(fault.remedy(format!("write `{a}.0/{b}`")));
            }
            operands.push(right);
            left = Term {
                form: Form::Apply(operation, operands),
                at,
            };
        }
    }

    fn operand(&mut self) -> Result<Term, Fault> {
        let (rest, start) = (self.rest(), self.at);
        self.operands += 1;
        if self.operands > limits::FORMULA_SIZE {
            let message = format!("this formula has more than {} terms", limits::FORMULA_SIZE);
            return Err(Fault::new(start..start, message).remedy("split it into several"));
        }
        let form = if self.eat("(") {
            let inner = self.term(0)?;
            self.expect(")")?;
            inner.form
        } else if self.eat("+") {
            self.term(POWER)?.form
        } else if self.eat("-") {
            match self.term(POWER)? {
                Term {
                    form: Form::Int(n), ..
                } => Form::Int(-n),
                other => Form::Apply(Arithmetic("neg"), vec![other]),
            }
        } else if self.eat("!") {
            Form::Apply(Not, vec![self.term(POWER)?])
        } else if rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            self.number()?
        } else if rest.starts_with(|c| c == '_' || is_xid_start(c)) {
            self.at += rest.find(|c| !is_xid_continue(c)).unwrap_or(rest.len());
            self.named(start..self.at)?
        } else {
            return Err(self.expected("a number, a name or `(`"));
        };
        Ok(Term {
            form,
            at: start..start + self.text[start..self.at].trim_end().len(),
        })
    }

    fn number(&mut self) -> Result<Form, Fault> {
        let (rest, start) = (self.rest(), self.at);
        let ends = |&(at, c): &(usize, char)| match c {
            '+' | '-' => !rest[..at].ends_with(['e', 'E', 'd', 'D']),
            _ => c != '.' && !is_xid_continue(c),
        };
        self.at += rest
            .char_indices()
            .find(ends)
            .map_or(rest.len(), |(at, _)| at);
        let written = &self.text[start..self.at];
        let digits = written.replace('_', "").replace(['d', 'D'], "e");
        let refuse = |what| Fault::new(start..self.at, format!("`{written}` {what}"));
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let whole = digits
                .parse()
                .map(Form::Int)
                .or_else(|_| digits.parse().map(Form::Long));
            return whole
                .map_err(|_| refuse("does not fit in 64 bits").remedy("write it as a real"));
        }
        match digits.parse::<f64>() {
            Ok(x) if x.is_finite() => Ok(Form::Real(x)),
            Ok(_) => Err(refuse("is too large")),
            Err(_) => Err(refuse("is not a number").remedy("a product needs its `*`")),
        }
    }

    /// A constant, a port or a call.
    fn named(&mut self, at: Range<usize>) -> Result<Form, Fault> {
        let name = &self.text[at.clone()];
        if !self.eat("(") {
            return Ok(match name {
                "TRUE" | "True" | "true" => Form::Bool(true),
                "FALSE" | "False" | "false" => Form::Bool(false),
                "pi" => Form::Real(std::f64::consts::PI),
                _ => Form::Port(
                    self.ports
                        .iter()
                        .position(|port| port == name)
                        .unwrap_or_else(|| {
                            self.ports.push(name.to_owned());
                            self.ports.len() - 1
                        }),
                ),
            });
        }
        let Some((_, operation, arity)) = functions().find(|function| function.0 == name) else {
            let Fault(at, error) = Fault::new(at, format!("there is no function `{name}`"));
            let meant = near_miss(name, functions().map(|function| function.0));
            return Err(Fault(
                at,
                Box::new(error.suggest(meant.or((name == "ln").then_some("log")))),
            ));
        };
        let mut arguments = vec![self.term(0)?];
        while self.eat(",") {
            arguments.push(self.term(0)?);
        }
        self.expect(")")?;
        if arguments.len() != arity {
            let (wanted, given) = (crate::suggest::count(arity, "argument"), arguments.len());
            return Err(Fault::new(
                at.start..self.at,
                format!("`{name}` takes {wanted} but was given {given}"),
            ));
        }
        Ok(Form::Apply(operation, arguments))
    }
}
