//! Names, literals, loaders and their properties.

use super::{Parsed, Parser, fail};
use crate::ast::{Base, Key, LoadSite, Member, Subscript, Term};
use crate::flat::{Literal, Load, Side, real};
use crate::lex::Kind;
use crate::symbol::Symbol;
use crate::{Diagnostic, RustId, Span, Spanned, Wanted, formula, limits, near_miss};

const LOADERS: [&str; 6] = [
    "load_op",
    "load_type",
    "load_so",
    "load_data",
    "load_builtin",
    formula::LOADER,
];

impl Parser<'_> {
    pub(super) fn term(&mut self, what: &str) -> Parsed<Term> {
        let term = self.term_or_run(what)?;
        if matches!(&term.base, Base::Member(member) if member.subscripts.iter().any(|it| matches!(it, Subscript::Range(..))))
        {
            let error = Diagnostic::error("a run of members can stand only in a list of ports");
            return fail(error.label(term.span, "").remedy("use a `for` loop"));
        }
        Ok(term)
    }

    pub(super) fn term_or_run(&mut self, what: &str) -> Parsed<Term> {
        let first = self.span();
        // The older `1<f`.
        let mut output = None;
        if let (Kind::Number(number), true, Kind::Name(_)) =
            (self.peek(0), self.sees(1, "<"), self.peek(2))
        {
            output = Some(port(Side::Output, &self.symbols[number], first)?);
            self.at += 2;
        }
        let base = self.base(what)?;
        let mut keys = Vec::new();
        if !matches!(base, Base::Literal(_) | Base::Counter(_)) {
            self.keys(&mut keys)?;
        }
        keys.extend(output);
        let term = Term {
            base,
            keys: keys.into(),
            span: self.since(first),
        };
        self.file.terms += term.weight();
        if self.file.terms > limits::TERMS {
            self.at = self.lexemes.len();
            return fail(limits::too_large(term.span));
        }
        Ok(term)
    }

    /// What stands right of `:=`.
    pub(super) fn callee(&mut self) -> Parsed<Term> {
        let first = self.span();
        let base = match self.peek(0) {
            Kind::Name(Symbol::LOAD_OP) => self.loader(Symbol::LOAD_OP, true)?,
            Kind::Name(name) if name != Symbol::LOAD_TYPE && self.sees_loader(name) => {
                self.loader(name, false)?
            }
            Kind::Name(_) | Kind::Punct(':') if self.rust => self.rust_path()?,
            Kind::RustBrace(id) => Base::Literal(Box::new(Literal::Rust(self.fragment(id)))),
            _ => return fail(self.expected("`load_op(..)` after `:=`")),
        };
        Ok(Term {
            base,
            keys: Box::default(),
            span: self.since(first),
        })
    }

    fn sees_loader(&self, name: Symbol) -> bool {
        self.sees(1, "(") && self.symbols[name].starts_with("load_")
    }

    fn base(&mut self, what: &str) -> Parsed<Base> {
        let span = self.span();
        let literal = match self.peek(0) {
            Kind::Name(_) if self.sees(1, "::") && !self.sees(1, ":::") => return self.rust_path(),
            Kind::Punct(':') if self.sees(0, "::") => return self.rust_path(),
            Kind::Name(name) if matches!(name, Symbol::LOAD_OP | Symbol::LOAD_TYPE) => {
                return self.loader(name, false);
            }
            Kind::Name(name) if self.sees_loader(name) => {
                return self.loader(name, false);
            }
            Kind::Name(name) => {
                self.at += 1;
                match &*self.symbols[name] {
                    "TRUE" | "True" => Literal::Bool(true),
                    "FALSE" | "False" => Literal::Bool(false),
                    word @ ("true" | "false") if self.rust => Literal::Bool(word == "true"),
                    _ => return self.named(name, span),
                }
            }
            Kind::Str(text) => {
                self.at += 1;
                Literal::Str(self.symbols[text].clone())
            }
            Kind::Number(_) | Kind::Punct('-' | '+') => self.number()?,
            Kind::RustBrace(id) => Literal::Rust(self.fragment(id)),
            Kind::Punct('{') => {
                return fail(
                    self.expected(what)
                        .note("Rust code in braces is allowed only in `ddq!`"),
                );
            }
            _ => return fail(self.expected(what)),
        };
        Ok(Base::Literal(Box::new(literal)))
    }

    fn named(&mut self, name: Symbol, span: Span) -> Parsed<Base> {
        if let Some(depth) = self.counter(name).filter(|_| !self.sees(0, "(")) {
            return Ok(Base::Counter(depth));
        }
        self.uses.entry(name).or_default().all += 1;
        match name {
            Symbol::NEWOP => _ = self.file.newop.get_or_insert(span),
            Symbol::NEWTYPE => _ = self.file.newtype.get_or_insert(span),
            _ => {}
        }
        if !self.sees(0, "(") {
            return Ok(Base::Name(name));
        }
        let word = &self.symbols[name];
        if word.contains('_')
            && let Some(loader) = near_miss(word, LOADERS)
        {
            return fail(
                Diagnostic::error(format!("`{word}` is not a loader"))
                    .label(span, "")
                    .suggest(Some(loader)),
            );
        }
        self.file.families.insert(name);
        let subscripts = self.subscripts()?;
        let sizes = if self.counters.is_empty() {
            std::mem::take(&mut self.sizes)
        } else {
            Vec::new()
        };
        Ok(Base::Member(Box::new(Member {
            family: name,
            subscripts,
            sizes,
        })))
    }

    pub(super) fn counter(&self, name: Symbol) -> Option<usize> {
        self.counters.iter().rposition(|open| open.variable == name)
    }

    /// Skips `{ … }`.
    pub(super) fn fragment(&mut self, id: RustId) -> RustId {
        let mut depth = 0;
        loop {
            match self.peek(0) {
                Kind::RustBrace(_) | Kind::Punct('{') => depth += 1,
                Kind::Punct('}') => depth -= 1,
                Kind::End => return id,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return id;
            }
        }
    }

    pub(super) fn number(&mut self) -> Parsed<Literal> {
        let first = self.span();
        let negative = self.eat("-");
        if !negative {
            self.eat("+");
        }
        let Kind::Number(symbol) = self.peek(0) else {
            return fail(self.expected("a number"));
        };
        self.at += 1;
        let digits = self.symbols[symbol].replace('_', "");
        let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
        let (whole, radix) = radix.unwrap_or((&digits, 10));
        let literal = if whole.chars().all(|c| c.is_digit(radix)) && !whole.is_empty() {
            i128::from_str_radix(whole, radix)
                .ok()
                .map(|int| Literal::Int(if negative { -int } else { int }))
        } else if let Ok(nearest) = digits.parse::<f64>() {
            let literal = real(&format!("{}{digits}", if negative { "-" } else { "" }));
            if literal.is_none() && nearest == 0.0 {
                let error = Diagnostic::error("this number is too small, so information is lost");
                return fail(error.label(self.since(first), ""));
            }
            literal
        } else {
            let error = Diagnostic::error(format!("`{}` is not a number", self.symbols[symbol]));
            return fail(
                error
                    .label(self.since(first), "")
                    .note("a name cannot start with a digit"),
            );
        };
        literal.map_or_else(
            || fail(Diagnostic::error("this number is too large").label(self.since(first), "")),
            Ok,
        )
    }

    fn keys(&mut self, keys: &mut Vec<Key>) -> Parsed<()> {
        // A macro's `f.1.-2` has the token `1.`, which brings its own dot.
        let mut dotted = false;
        loop {
            if let (false, true, Kind::Number(number)) = (dotted, self.sees(0, "<"), self.peek(1)) {
                self.at += 1;
                keys.push(port(Side::Input, &self.symbols[number], self.span())?);
                self.at += 1;
                continue;
            }
            if !std::mem::take(&mut dotted) && !self.eat(".") {
                return Ok(());
            }
            let side = if self.eat("-") {
                Side::Input
            } else {
                Side::Output
            };
            match self.peek(0) {
                Kind::Name(name) if side == Side::Output => keys.push(Key::Name(name)),
                Kind::Number(number) => {
                    let text = &self.symbols[number];
                    let (first, second) = text
                        .split_once('.')
                        .map_or((&**text, None), |(a, b)| (a, Some(b)));
                    keys.push(port(side, first, self.span())?);
                    match second {
                        Some("") => dotted = true,
                        Some(second) => keys.push(port(Side::Output, second, self.span())?),
                        None => {}
                    }
                }
                _ => return fail(self.expected("a property's name or a port's number")),
            }
            self.at += 1;
        }
    }

    fn rust_path(&mut self) -> Parsed<Base> {
        if !self.rust {
            let error = Diagnostic::error("a path with `::` is allowed only in `ddq!`");
            return fail(error.label(self.span(), "").remedy("write `load_op(a/b)`"));
        }
        let mut segments = Vec::new();
        let span = self.span();
        if self.eat("::") {
            segments.push(Spanned {
                value: "".into(),
                span,
            });
        }
        loop {
            if self.sees(0, "<") {
                let error = Diagnostic::error("an operator's type arguments are inferred");
                let remedy =
                    "remove them; to fix a type, give it to an object, as in `x = load_type(i32)`";
                return fail(error.label(self.span(), "").remedy(remedy));
            }
            let Kind::Name(name) = self.peek(0) else {
                return fail(self.expected("a name"));
            };
            segments.push(Spanned {
                value: self.symbols[name].clone(),
                span: self.span(),
            });
            self.at += 1;
            if !self.eat("::") {
                return Ok(Base::RustPath(segments.into()));
            }
        }
    }

    fn loader(&mut self, loader: Symbol, called: bool) -> Parsed<Base> {
        let first = self.span();
        self.at += 1;
        self.expect("(")?;
        let path = self.path()?;
        self.expect(")")?;
        let span = self.since(first);
        match &self.symbols[path] {
            text if &*self.symbols[loader] != formula::LOADER => check_path(text, span)?,
            text if text.len() > limits::WORD => return fail(limits::too_long("formula", span)),
            _ => {}
        }
        let wanted = match loader {
            Symbol::LOAD_OP => Wanted::Operator,
            Symbol::LOAD_TYPE => Wanted::Type,
            _ => {
                let word = &self.symbols[loader];
                if let Some(meant) =
                    near_miss(word, LOADERS).filter(|meant| strsim::osa_distance(word, meant) == 1)
                {
                    return fail(
                        Diagnostic::error(format!("`{word}` is not a loader"))
                            .label(first, "")
                            .suggest(Some(meant)),
                    );
                }
                let load = Load {
                    loader: word.clone(),
                    path: self.symbols[path].clone(),
                    span,
                };
                return Ok(Base::Literal(Box::new(Literal::Load(load.into()))));
            }
        };
        let loads = &mut self.file.loads;
        let site = *self
            .load_sites
            .entry((wanted, path, called))
            .or_insert_with(|| {
                loads.push(LoadSite {
                    wanted,
                    path,
                    called,
                    span,
                    uses: 0,
                });
                loads.len() - 1
            });
        loads[site].uses += u64::from(!called);
        Ok(Base::Load(site))
    }

    fn path(&mut self) -> Parsed<Symbol> {
        if let Kind::Str(path) = self.peek(0) {
            self.at += 1;
            return Ok(path);
        }
        let mut path = String::new();
        let mut after_word = false;
        loop {
            if self.eat("::") {
                path.push('/');
                after_word = false;
            }
            match self.peek(0) {
                Kind::Name(word) | Kind::Number(word) if !after_word => {
                    path.push_str(&self.symbols[word])
                }
                Kind::Punct(mark @ ('/' | '.' | '-')) => path.push(mark),
                Kind::Punct(')') => return Ok(self.symbols.intern(&path)),
                _ => {
                    return fail(
                        self.expected("`)`")
                            .note("a path may be quoted: `load_op(\"my lib/2d\")`"),
                    );
                }
            }
            after_word = !matches!(self.peek(0), Kind::Punct(_));
            self.at += 1;
        }
    }
}

fn port(side: Side, number: &str, span: Span) -> Parsed<Key> {
    match number.parse() {
        Ok(number @ 1..=limits::PORT_NUMBER) => Ok(Key::Port(side, number - 1)),
        _ => fail(
            Diagnostic::error(format!("`{number}` is not a port's number"))
                .label(span, "")
                .note(format!(
                    "outputs are `f.1` to `f.{0}`, and inputs `f.-1` to `f.-{0}`",
                    limits::PORT_NUMBER
                )),
        ),
    }
}

/// Refuses a path that could lead out of the directories searched, on any system.
fn check_path(path: &str, span: Span) -> Parsed<()> {
    let fault = if path.is_empty() {
        return fail(Diagnostic::error("this loader has no path").label(span, ""));
    } else if path.len() > limits::WORD {
        return fail(limits::too_long("path", span));
    } else if path.split(['/', '\\']).any(|part| part == "..") {
        "a path may not contain `..`"
    } else if path.starts_with(['/', '\\']) || path.as_bytes().get(1) == Some(&b':') {
        "a path may not be absolute"
    } else {
        return Ok(());
    };
    fail(
        Diagnostic::error(fault).label(span, "").remedy(
            "give the path from a directory that is searched; `-L DIR` adds one for a script",
        ),
    )
}
