//! Tokens to statements.

mod size;
mod term;
mod turns;

use rustc_hash::FxHashMap;

use crate::ast::{Base, File, For, Item, Link, Sized, Statement, Term};
use crate::lex::{Kind, Lexeme};
use crate::symbol::{Symbol, Symbols};
use crate::{Diagnostic, Report, Span, Spanned, Wanted, limits};

type Parsed<T> = Result<T, Box<Diagnostic>>;

fn fail<T>(diagnostic: Diagnostic) -> Parsed<T> {
    Err(Box::new(diagnostic))
}

/// Parses a file, and says whether it was free of errors. `rust` allows what only a macro may say.
pub(crate) fn parse(
    lexemes: &[Lexeme],
    rust: bool,
    symbols: &mut Symbols,
    report: &mut Report,
) -> (File, bool) {
    let mut parser = Parser {
        lexemes,
        at: 0,
        rust,
        symbols,
        report,
        clean: true,
        file: File::default(),
        load_sites: FxHashMap::default(),
        uses: FxHashMap::default(),
        looped_operators: Vec::new(),
        counters: Vec::new(),
        sizes: Vec::new(),
        operands: 0,
    };
    while parser.peek(0) != Kind::End {
        let statement = parser.statement_or_skip();
        let sizes = std::mem::take(&mut parser.sizes);
        match statement {
            Some(statement) if sizes.is_empty() => parser.file.statements.push(statement),
            Some(statement) => parser.file.sized.push(Sized { statement, sizes }),
            None => {}
        }
    }
    parser.finish()
}

struct Parser<'a> {
    lexemes: &'a [Lexeme],
    at: usize,
    rust: bool,
    symbols: &'a mut Symbols,
    report: &'a mut Report,
    clean: bool,
    file: File,
    load_sites: FxHashMap<(Wanted, Symbol, bool), usize>,
    uses: FxHashMap<Symbol, Uses>,
    /// The plain names in operator position inside loops.
    looped_operators: Vec<Spanned<Symbol>>,
    counters: Vec<turns::OpenLoop>,
    /// The sizes that the current outermost statement mentions.
    sizes: Vec<Spanned<Symbol>>,
    /// The length so far of the current index expression.
    operands: usize,
}

/// How often a name appears.
#[derive(Default)]
struct Uses {
    all: u64,
    as_operator: u64,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> Kind {
        self.lexemes
            .get(self.at + ahead)
            .map_or(Kind::End, |lexeme| lexeme.kind)
    }

    /// The span of the next token, or of the last one at the end.
    fn span(&self) -> Span {
        self.lexemes[self.at.min(self.lexemes.len() - 1)].span
    }

    /// From `first` to the token that was taken last.
    fn since(&self, first: Span) -> Span {
        first.to(self.lexemes[self.at - 1].span)
    }

    fn sees(&self, ahead: usize, marks: &str) -> bool {
        marks
            .chars()
            .enumerate()
            .all(|(i, mark)| self.peek(ahead + i) == Kind::Punct(mark))
    }

    fn eat(&mut self, marks: &str) -> bool {
        let found = self.sees(0, marks);
        self.at += if found { marks.len() } else { 0 };
        found
    }

    fn expect(&mut self, marks: &str) -> Parsed<()> {
        if self.eat(marks) {
            Ok(())
        } else {
            fail(self.expected(&format!("`{marks}`")))
        }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.peek(0) {
            Kind::Name(word) | Kind::Number(word) => format!("`{}`", self.symbols[word]),
            Kind::Str(_) => "a string".to_owned(),
            Kind::Punct(mark) => format!("`{mark}`"),
            Kind::RustBrace(_) => "Rust code".to_owned(),
            Kind::End => "the end of the graph".to_owned(),
        };
        let error =
            Diagnostic::error(format!("expected {what}, found {found}")).label(self.span(), "");
        if self.sees(0, ";") {
            error.remedy("remove it: statements have no terminator")
        } else {
            error
        }
    }

    fn error(&mut self, diagnostic: Diagnostic) {
        self.clean = false;
        self.report.push(diagnostic);
    }

    /// Parses a statement. After an error, goes on from the start of a later line.
    fn statement_or_skip(&mut self) -> Option<Statement> {
        let first = self.at;
        let error = match self.statement() {
            Ok(statement) => return statement,
            Err(error) => error,
        };
        self.error(*error);
        let starts_line =
            |&at: &usize| self.lexemes.get(at).is_none_or(|lexeme| lexeme.starts_line);
        let this_line = (first + 1..=self.at).rev().find(starts_line);
        self.at = this_line
            .or_else(|| (self.at + 1..).find(starts_line))
            .unwrap_or(usize::MAX)
            .min(self.lexemes.len());
        None
    }

    fn statement(&mut self) -> Parsed<Option<Statement>> {
        let statement = match (self.peek(0), self.peek(1)) {
            (Kind::Name(Symbol::FOR), Kind::Name(variable)) => self.for_loop(variable)?,
            (Kind::Name(name), _) if self.sees(1, ":=") => {
                return self.template(name).map(|()| None);
            }
            (Kind::Punct('['), _) => {
                let list = self.list()?;
                if !self.sees(0, "<") {
                    return fail(self.expected("`<` and the operator that writes this list"));
                }
                self.chain(Link::List(list))?
            }
            _ => {
                let first = self.term("a statement")?;
                match self.peek(0) {
                    Kind::Punct('=') => Statement::Equal(self.series(first, "=")?),
                    Kind::Punct('~') => Statement::Share(self.series(first, "~")?),
                    Kind::Punct('<') => {
                        let first = self.operator(first)?;
                        self.chain(first)?
                    }
                    _ if self.sees(0, ":=") => {
                        return fail(
                            Diagnostic::error("only a plain name can stand left of `:=`")
                                .label(first.span, ""),
                        );
                    }
                    _ if matches!(first.base, Base::Load(_) | Base::RustPath(_)) => {
                        Statement::Chain(vec![self.operator(first)?])
                    }
                    _ => {
                        return fail(
                            self.expected("`=`, `:=`, `~` or `<`")
                                .label(first.span, "after this"),
                        );
                    }
                }
            }
        };
        Ok(Some(statement))
    }

    fn series(&mut self, first: Term, mark: &str) -> Parsed<Vec<Term>> {
        let mut terms = Vec::with_capacity(2);
        terms.push(first);
        while self.eat(mark) {
            terms.push(self.term("a name, a value or a loader")?);
        }
        Ok(terms)
    }

    fn chain(&mut self, first: Link) -> Parsed<Statement> {
        let mut links = Vec::with_capacity(3);
        links.push(first);
        while self.eat("<") {
            links.push(match links.last() {
                Some(Link::List(_)) => {
                    let term = self.term("an operator")?;
                    self.operator(term)?
                }
                _ if self.sees(0, "[") => Link::List(self.list()?),
                _ => {
                    return fail(
                        self.expected("a list of inputs")
                            .remedy("ports stand in brackets: `[y] < f < [x]`"),
                    );
                }
            });
        }
        Ok(Statement::Chain(links))
    }

    fn operator(&mut self, term: Term) -> Parsed<Link> {
        if matches!(term.base, Base::Load(site) if self.file.loads[site].wanted == Wanted::Type) {
            return fail(
                Diagnostic::error("a type is not an operator")
                    .label(term.span, "")
                    .remedy("use `load_op`"),
            );
        }
        if let Some(name) = term.name() {
            self.uses.entry(name).or_default().as_operator += 1;
            if !self.counters.is_empty() {
                self.looped_operators.push(Spanned {
                    value: name,
                    span: term.span,
                });
            }
        }
        Ok(Link::Operator(term))
    }

    fn list(&mut self) -> Parsed<Vec<Item>> {
        let opening = self.span();
        self.at += 1;
        let mut items = Vec::with_capacity(2);
        while !self.eat("]") {
            if matches!(
                self.peek(0),
                Kind::End | Kind::Punct('[' | '<' | '=' | '~' | '}')
            ) {
                return fail(
                    Diagnostic::error("this `[` is never closed")
                        .label(opening, "")
                        .remedy("end the list with `]`"),
                );
            }
            let name = match self.peek(0) {
                Kind::Name(name)
                    if self.sees(1, ":") && (!self.sees(1, "::") || self.sees(1, ":::")) =>
                {
                    self.at += 2;
                    Some(name)
                }
                _ => None,
            };
            let borrowed = self.eat("&");
            items.push(Item {
                name,
                borrowed,
                term: self.term_or_run("an object or `]`")?,
            });
            self.eat(",");
        }
        items.shrink_to_fit();
        Ok(items)
    }

    fn template(&mut self, name: Symbol) -> Parsed<()> {
        let span = self.span();
        self.at += 3;
        let term = self.callee()?;
        let text = &self.symbols[name];
        if matches!(name, Symbol::NEWOP | Symbol::NEWTYPE | Symbol::BLANK) {
            return fail(
                Diagnostic::error(format!("`{text}` cannot stand left of `:=`")).label(span, ""),
            );
        }
        if let Some(earlier) = self.file.templates.get(&name) {
            let error = Diagnostic::error(format!("`{text}` is declared twice with `:=`"));
            return fail(
                error
                    .label(term.span, "declared again here")
                    .label(earlier.span, "declared here"),
            );
        }
        self.file.templates.insert(name, term);
        Ok(())
    }

    fn for_loop(&mut self, variable: Symbol) -> Parsed<Statement> {
        let first = self.span();
        self.at += 1;
        let variable = Spanned {
            value: variable,
            span: self.span(),
        };
        self.at += 1;
        if self.peek(0) != Kind::Name(Symbol::IN) {
            return fail(
                self.expected("`in`")
                    .remedy("a loop reads `for i in 0..n { … }`"),
            );
        }
        self.at += 1;
        let range = self.span();
        let start = self.size()?;
        self.expect("..")?;
        let end = self.size()?;
        let (span, opening) = (self.since(first), self.span());
        if !matches!(self.peek(0), Kind::Punct('{') | Kind::RustBrace(_)) {
            return fail(self.expected("`{`"));
        }
        if self.counters.len() == limits::LOOP_DEPTH {
            self.at = self.lexemes.len();
            return fail(
                Diagnostic::error(format!(
                    "loops are nested more than {} deep",
                    limits::LOOP_DEPTH
                ))
                .label(span, ""),
            );
        }
        self.at += 1;

        self.file.repeats = true;
        self.open_loop(variable.value, range.to(span));
        let mut body = Vec::new();
        while !matches!(self.peek(0), Kind::Punct('}') | Kind::End) {
            let statement = self.statement_or_skip();
            body.extend(statement.inspect(|statement| self.note_ports(statement)));
        }
        let shared = self.close_loop();
        // An earlier error may have skipped the brace.
        if !self.eat("}") && self.clean {
            return fail(Diagnostic::error("this `{` is never closed").label(opening, ""));
        }
        Ok(Statement::For(Box::new(For {
            variable,
            start,
            end,
            body,
            shared,
            span,
        })))
    }

    /// Settles what depends on all uses of a name.
    fn finish(mut self) -> (File, bool) {
        for (name, term) in &self.file.templates {
            if let (Base::Load(site), Some(uses)) = (&term.base, self.uses.get(name)) {
                self.file.loads[*site].uses += uses.all;
            }
        }
        if self.rust {
            let only_operator = |(&name, uses): (&Symbol, &Uses)| {
                let is_special = matches!(name, Symbol::NEWOP | Symbol::BLANK)
                    || self.file.templates.contains_key(&name);
                (uses.all == uses.as_operator && !is_special).then_some(name)
            };
            self.file.rust_operators = self.uses.iter().filter_map(only_operator).collect();
        }
        for Spanned { value: name, span } in std::mem::take(&mut self.looped_operators) {
            if !self.file.templates.contains_key(&name) && !self.file.rust_operators.contains(&name)
            {
                let name = &self.symbols[name];
                self.error(
                    Diagnostic::error(format!("`{name}` is one operator, but each turn of the loop would connect it"))
                        .label(span, "")
                        .remedy(format!("write `load_op(..)` here, or declare `{name} := load_op(..)`, to get an instance for each turn")),
                );
            }
        }
        if let (Some(newop), Some(newtype)) = (self.file.newop, self.file.newtype) {
            self.error(
                Diagnostic::error("a file defines an operator or a type, not both")
                    .label(newop, "an operator")
                    .label(newtype, "a type")
                    .remedy("move one of them to a file of its own"),
            );
        }
        (self.file, self.clean)
    }
}
