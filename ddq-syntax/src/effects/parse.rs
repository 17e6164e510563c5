//! Reads the text of a script's `effects`.

use std::ops::Range;
use std::str::FromStr;

use super::{Declarations, Effect, Fault, Kind, SPECULATION_FORMS, Speculation, Target};
use crate::{limits, near_miss};

const WORDS: [&str; 8] = [
    "pure",
    "no_effects",
    "read",
    "write",
    "allocate",
    "free",
    "speculatable",
    "may_not_terminate",
];

type Place = Range<usize>;
type Parsed<T> = Result<T, Fault<Place>>;

impl Declarations<Place> {
    /// The declarations in `text`, each with the range of its bytes.
    pub fn parse(text: &str) -> Parsed<Self> {
        let (mut reader, mut all) = (Reader { text, at: 0 }, Self::default());
        while !reader.peek().1.is_empty() {
            let (place, word) = reader.next();
            let repeated = match (word, Kind::named(word)) {
                (_, Some(_)) if all.list.len() == limits::EFFECTS => {
                    let most = limits::EFFECTS;
                    return Err((place, format!("an operator has at most {most} effects")));
                }
                (_, Some(kind)) => {
                    all.list.push(reader.effect((place.clone(), kind))?);
                    false
                }
                ("pure", _) => all.pure.replace(place.clone()).is_some(),
                ("no_effects", _) => all.no_effects.replace(place.clone()).is_some(),
                ("may_not_terminate", _) => all.may_not_terminate.replace(place.clone()).is_some(),
                ("speculatable", _) => {
                    let given = (place.clone(), reader.speculation()?);
                    all.speculatable.replace(given).is_some()
                }
                _ => {
                    let advice = match near_miss(word, WORDS) {
                        Some(meant) => format!("did you mean `{meant}`?"),
                        None => format!("expected one of {}", WORDS.join(", ")),
                    };
                    return Err((place, format!("`{word}` is not an effect; {advice}")));
                }
            };
            if repeated {
                return Err((place, format!("`{word}` is given twice")));
            }
            reader.eat(",");
        }
        Ok(all)
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

fn is_in_word(c: char) -> bool {
    !(c.is_whitespace() || c.is_ascii_punctuation()) || matches!(c, '_' | '-')
}

impl<'a> Reader<'a> {
    /// A word, a number, a quotation or one mark. It is empty at the end.
    fn peek(&self) -> (Place, &'a str) {
        let rest = self.text[self.at..].trim_start();
        let length = match rest.chars().next() {
            Some(quote @ ('\'' | '"')) => rest[1..].find(quote).map_or(1, |end| end + 2),
            Some(c) if !is_in_word(c) => 1,
            _ => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
        };
        let start = self.text.len() - rest.len();
        (start..start + length, &rest[..length])
    }

    fn next(&mut self) -> (Place, &'a str) {
        let token = self.peek();
        self.at = token.0.end;
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek().1 == token && self.next().1 == token
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.next() {
            (_, found) if found == token => Ok(()),
            (place, _) => Err((place, format!("expected `{token}`"))),
        }
    }

    fn number<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        let (place, token) = self.next();
        (token.parse()).map_err(|_| (place, format!("expected {what}")))
    }

    fn effect(&mut self, kind: (Place, Kind)) -> Parsed<Effect<Place>> {
        self.expect("(")?;
        let (place, token) = self.next();
        let target = if token.starts_with(is_in_word) {
            Target::Port(token.to_owned())
        } else if token.len() > 2 {
            Target::Resource(token[1..token.len() - 1].to_owned())
        } else {
            let message = "expected a port's name or number, or a resource in quotes";
            return Err((place, message.to_owned()));
        };
        let mut effect = Effect::new(kind, (place, target));
        while self.eat(",") && self.peek().1 != ")" {
            let option = self.next();
            let number = || (self.expect("=")).and_then(|()| self.number("a count of 32 bits"));
            effect.set(option, number, |fault| fault)?;
        }
        self.expect(")").map(|()| effect)
    }

    fn speculation(&mut self) -> Parsed<Speculation<Place>> {
        if !self.eat("(") {
            return Ok(Speculation::Always);
        }
        let speculation = match self.next() {
            (_, "always") => Speculation::Always,
            (_, "never") => Speculation::Never,
            (_, "unless") => {
                let ((place, port), mut excluded) = (self.next(), Vec::new());
                self.expect("in")?;
                self.expect("[")?;
                while !self.eat("]") {
                    excluded.push(self.number("an integer or `]`")?);
                    self.eat(",");
                }
                Speculation::Unless(place, port.to_owned(), excluded)
            }
            (place, _) => return Err((place, SPECULATION_FORMS.to_owned())),
        };
        self.expect(")").map(|()| speculation)
    }
}
