//! Gathers every file that the main graph reaches, and refuses inclusion without end.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::ast::{Base, File, Key, LoadSite, Statement, Term};
use crate::flat::{Literal, TypeId};
use crate::symbol::{Symbol, Symbols};
use crate::{
    Diagnostic, Found, Input, Report, Resolver, Sources, Span, Wanted, decode, lex, limits,
    near_miss, parse,
};

pub(crate) struct Library {
    pub symbols: Symbols,
    pub sources: Sources,
    /// The main graph comes first.
    pub units: Vec<Unit>,
    pub types: Vec<TypeSite>,
    /// Whether every file parsed, and inclusion stays within the limits.
    pub is_whole: bool,
}

pub(crate) struct Unit {
    pub file: File,
    /// What each of `file.loads` leads to.
    pub targets: Vec<Target>,
    /// Its terms with those of the files that it includes, each loop's body counted once.
    pub terms: u64,
    path: Option<PathBuf>,
    is_clean: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Expand(usize),
    Call(usize),
    External,
    /// An operator whose absence has been reported.
    Missing,
    Type(TypeId),
}

pub(crate) struct TypeSite {
    pub path: Symbol,
    pub span: Span,
    pub unit: Option<usize>,
}

struct Gatherer<'a> {
    library: Library,
    resolver: &'a mut dyn Resolver,
    report: &'a mut Report,
    unit_of: FxHashMap<PathBuf, usize>,
    /// By the unit of a type file, or by the path of an external type.
    type_of: FxHashMap<Result<usize, Symbol>, TypeId>,
}

impl Library {
    pub fn gather(input: Input<'_>, resolver: &mut dyn Resolver, report: &mut Report) -> Library {
        let library = Library {
            symbols: Symbols::new(),
            sources: Sources::default(),
            units: Vec::new(),
            types: Vec::new(),
            is_whole: true,
        };
        let mut gatherer = Gatherer {
            library,
            resolver,
            report,
            unit_of: FxHashMap::default(),
            type_of: FxHashMap::default(),
        };
        match input {
            Input::Tokens(tokens) => {
                let symbols = &mut gatherer.library.symbols;
                let (file, is_clean) = parse::parse(
                    &lex::intern(tokens, symbols),
                    true,
                    symbols,
                    gatherer.report,
                );
                gatherer.library.units.push(Unit {
                    file,
                    targets: Vec::new(),
                    terms: 0,
                    path: None,
                    is_clean,
                });
            }
            Input::Script { path, bytes, .. } => _ = gatherer.add(path, bytes, None),
        }
        let mut next = 0;
        while let Some(unit) = gatherer.library.units.get(next) {
            let targets = (0..unit.file.loads.len())
                .map(|site| gatherer.resolve(next, site))
                .collect();
            gatherer.library.units[next].targets = targets;
            next += 1;
        }
        let mut library = gatherer.library;
        library.expand_basic_operators();
        library.is_whole =
            library.measure(report) && library.units.iter().all(|unit| unit.is_clean);
        library
    }

    /// For a basic operator, `:=` only makes instances.
    fn expand_basic_operators(&mut self) {
        let definitions: Vec<_> = self.units.iter().map(Unit::definition).collect();
        let is_basic = |mut unit: usize| {
            for _ in 0..limits::INCLUSION_DEPTH {
                match definitions[unit] {
                    Some(Target::Expand(other)) => unit = other,
                    definition => return definition.is_some(),
                }
            }
            false
        };
        for target in self.units.iter_mut().flat_map(|unit| &mut unit.targets) {
            if let Target::Call(unit) = *target
                && is_basic(unit)
            {
                *target = Target::Expand(unit);
            }
        }
    }

    /// Walks the inclusions depth first, to find cycles and sizes before anything is expanded.
    fn measure(&mut self, report: &mut Report) -> bool {
        #[derive(Clone, Copy)]
        enum State {
            New,
            Open,
            Measured { depth: usize },
        }
        let mut states = vec![State::New; self.units.len()];
        for root in 0..self.units.len() {
            // Each entry is a unit and the loader in it that is being followed.
            let mut trail = vec![(root, 0)];
            while let Some(&(unit, site)) = trail.last() {
                states[unit] = match states[unit] {
                    State::Measured { .. } => break,
                    _ => State::Open,
                };
                let top = trail.len() - 1;
                match self.units[unit].targets.get(site) {
                    Some(&Target::Expand(inner)) => match states[inner] {
                        State::New => trail.push((inner, 0)),
                        State::Open => {
                            report.push(self.cycle(&trail, inner));
                            return false;
                        }
                        State::Measured { .. } => trail[top].1 += 1,
                    },
                    Some(_) => trail[top].1 += 1,
                    None => {
                        let Unit { file, targets, .. } = &self.units[unit];
                        let (mut terms, mut depth) = (file.terms, 0);
                        for (site, target) in file.loads.iter().zip(targets) {
                            if let Target::Expand(inner) = target
                                && let State::Measured { depth: below } = states[*inner]
                            {
                                terms = terms.saturating_add(
                                    self.units[*inner].terms.saturating_mul(site.uses),
                                );
                                depth = depth.max(below + 1);
                                if let Some(error) = past_limit(terms, depth, site.span) {
                                    report.push(error);
                                    return false;
                                }
                            }
                        }
                        self.units[unit].terms = terms;
                        states[unit] = State::Measured { depth };
                        trail.pop();
                    }
                }
            }
        }
        true
    }

    fn cycle(&self, trail: &[(usize, usize)], first: usize) -> Diagnostic {
        let cycle = trail.iter().skip_while(|&&(unit, _)| unit != first);
        let sites: Vec<&LoadSite> = cycle
            .map(|&(unit, site)| &self.units[unit].file.loads[site])
            .collect();
        let names: Vec<&str> = sites.iter().map(|site| &*self.symbols[site.path]).collect();
        let name = names[names.len() - 1];
        let error = Diagnostic::error(format!("`{name}` includes itself"))
            .note(format!("the cycle: {name} → {}", names.join(" → ")))
            .remedy(format!("call it with `:=`, as in `f := load_op({name})`, so that a copy is made only when it fires"));
        sites
            .iter()
            .zip(&names)
            .rev()
            .take(8)
            .fold(error, |error, (site, name)| {
                error.label(site.span, format!("includes `{name}`"))
            })
    }
}

fn past_limit(terms: u64, depth: usize, span: Span) -> Option<Diagnostic> {
    if depth > limits::INCLUSION_DEPTH {
        let message = format!(
            "files include one another more than {} deep",
            limits::INCLUSION_DEPTH
        );
        return Some(Diagnostic::error(message).label(span, ""));
    }
    (terms > limits::TERMS).then(|| limits::too_large(span))
}

impl Unit {
    /// What `newop` is equated with, if it is one operator. `External` stands for a function too.
    fn definition(&self) -> Option<Target> {
        let is_newop = |term: &Term| {
            matches!(
                (&term.base, &*term.keys),
                (Base::Name(Symbol::NEWOP), [] | [Key::Name(Symbol::F)])
            )
        };
        let loaded = |term: &Term| match &term.base {
            Base::Load(site) => Some(self.targets[*site]),
            Base::Literal(literal) if matches!(**literal, Literal::Load(_)) => {
                Some(Target::External)
            }
            _ => None,
        };
        self.file
            .statements
            .iter()
            .find_map(|statement| match statement {
                Statement::Equal(terms) if terms.iter().any(is_newop) => {
                    terms.iter().find_map(loaded)
                }
                _ => None,
            })
    }
}

/// The same for every route to one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Gatherer<'_> {
    fn add(&mut self, path: &Path, bytes: &[u8], loaded_at: Option<Span>) -> usize {
        let Library {
            symbols,
            sources,
            units,
            ..
        } = &mut self.library;
        let (file, is_clean) = if bytes.len() as u64 > limits::FILE_SIZE {
            let error = Diagnostic::error(format!(
                "{} is larger than the limit of {} MiB",
                path.display(),
                limits::FILE_SIZE >> 20
            ));
            self.report.push(
                loaded_at
                    .into_iter()
                    .fold(error, |error, span| error.label(span, "")),
            );
            (File::default(), false)
        } else {
            let decoded = decode::decode(bytes);
            let id = sources.add(path.to_owned(), decoded.text, loaded_at);
            let text = &sources.files()[id.0 as usize].text;
            let (lexemes, lexed) = lex::lex(text, id, decoded.lossy, symbols, self.report);
            let (file, parsed) = parse::parse(&lexemes, false, symbols, self.report);
            (file, lexed && parsed)
        };
        units.push(Unit {
            file,
            targets: Vec::new(),
            terms: 0,
            path: Some(path.to_owned()),
            is_clean,
        });
        self.unit_of.insert(identity(path), units.len() - 1);
        units.len() - 1
    }

    fn resolve(&mut self, from: usize, site: usize) -> Target {
        let LoadSite {
            wanted,
            path,
            called,
            span,
            ..
        } = self.library.units[from].file.loads[site];
        let text = self.library.symbols[path].clone();
        let found =
            match self
                .resolver
                .find(wanted, &text, self.library.units[from].path.as_deref())
            {
                Found::File(file) => self.open(&file, wanted, span).map(Some),
                Found::External => Ok(None),
                Found::Missing { searched, known } => {
                    Err(missing(wanted, &text, span, &searched, &known))
                }
            };
        let found = found.map_err(|error| self.report.push(error));
        match (wanted, found) {
            (Wanted::Operator, Ok(Some(unit))) if called => Target::Call(unit),
            (Wanted::Operator, Ok(Some(unit))) => Target::Expand(unit),
            (Wanted::Operator, Ok(None)) => Target::External,
            (Wanted::Operator, Err(())) => Target::Missing,
            (Wanted::Type, found) => {
                let (unit, types) = (found.ok().flatten(), &mut self.library.types);
                Target::Type(*self.type_of.entry(unit.ok_or(path)).or_insert_with(|| {
                    types.push(TypeSite { path, span, unit });
                    TypeId(types.len() as u32 - 1)
                }))
            }
        }
    }

    fn open(&mut self, path: &Path, wanted: Wanted, span: Span) -> Result<usize, Diagnostic> {
        let shown = path.display();
        let unit = match self.unit_of.get(&identity(path)) {
            Some(&unit) => unit,
            None => match self.resolver.read(path) {
                Ok(bytes) => self.add(path, &bytes, Some(span)),
                Err(cause) => {
                    return Err(
                        Diagnostic::error(format!("cannot read {shown}: {cause}")).label(span, "")
                    );
                }
            },
        };
        let Unit { file, is_clean, .. } = &self.library.units[unit];
        let (keyword, own, other, other_loader) = match wanted {
            Wanted::Operator => ("newop", file.newop, file.newtype, "load_type"),
            Wanted::Type => ("newtype", file.newtype, file.newop, "load_op"),
        };
        if own.is_some() || !is_clean {
            return Ok(unit);
        }
        let error = Diagnostic::error(format!("{shown} has no `{keyword}`")).label(span, "");
        Err(match (other, wanted) {
            (Some(_), _) => error.remedy(format!("load it with `{other_loader}`")),
            (None, Wanted::Operator) => {
                error.remedy("declare its ports there, as in `[y] < newop < [x]`")
            }
            (None, Wanted::Type) => error,
        })
    }
}

fn missing(
    wanted: Wanted,
    path: &str,
    span: Span,
    searched: &[String],
    known: &[String],
) -> Diagnostic {
    let noun = if wanted == Wanted::Operator {
        "operator"
    } else {
        "type"
    };
    let mut error = Diagnostic::error(format!("cannot find the {noun} `{path}`")).label(span, "");
    error
        .notes
        .extend(searched.iter().map(|place| format!("looked in {place}")));
    let known = || known.iter().map(String::as_str);
    let without_extension = path.strip_suffix(".ddq");
    let in_a_folder = || {
        known().find(|known| {
            known
                .strip_suffix(path)
                .is_some_and(|folder| folder.ends_with('/'))
        })
    };
    error.suggest(
        without_extension
            .or_else(|| near_miss(path, known()))
            .or_else(in_a_folder),
    )
}
