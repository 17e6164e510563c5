//! Declared effects, in the words that `#[ddq_op]` and a script's `effects` share, and the rule of
//! what contradicts what. `P` is how a front end points at a word.

mod parse;

use std::fmt;

/// The properties by which a script describes a basic operator, unless it has ports of these names.
pub const PROPERTIES: [&str; 4] = ["effects", "pure", "part", "parts"];

/// All that an operator declares. Each flag is the place of its word.
#[derive(Clone, Debug)]
pub struct Declarations<P> {
    /// `pure`
    pub pure: Option<P>,
    /// `no_effects`
    pub no_effects: Option<P>,
    /// `may_not_terminate`
    pub may_not_terminate: Option<P>,
    /// `speculatable(..)`
    pub speculatable: Option<(P, Speculation<P>)>,
    /// Each `read(..)`, `write(..)`, `allocate(..)` and `free(..)`.
    pub list: Vec<Effect<P>>,
}

/// What follows `speculatable`.
#[derive(Clone, Debug)]
pub enum Speculation<P> {
    /// `always`, or nothing.
    Always,
    /// `never`
    Never,
    /// `unless PORT in [..]`
    Unless(P, String, Vec<i64>),
}

/// One effect.
#[derive(Clone, Debug)]
pub struct Effect<P> {
    /// What it does, and the place of that word.
    pub kind: (P, Kind),
    /// What it does it to.
    pub target: (P, Target),
    /// `stage = N`
    pub stage: Option<u32>,
    /// `full` or `partial`
    pub full: Option<bool>,
    /// `users = N`
    pub users: Option<(P, u32)>,
}

/// What an [`Effect`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `read`
    Read,
    /// `write`
    Write,
    /// `allocate`
    Allocate,
    /// `free`
    Free,
}

/// What an [`Effect`] touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A port, by its name or in a script its number.
    Port(String),
    /// A named resource.
    Resource(String),
}

/// What is wrong, and where.
pub type Fault<P> = (P, String);

/// The message for a faulty `speculatable(..)`.
pub const SPECULATION_FORMS: &str = "expected `always`, `never` or `unless PORT in [0, -1]`";

impl<P> Default for Declarations<P> {
    fn default() -> Self {
        Self {
            pure: None,
            no_effects: None,
            may_not_terminate: None,
            speculatable: None,
            list: Vec::new(),
        }
    }
}

impl<P: Clone> Declarations<P> {
    /// The word that lets it be fired on a guess.
    pub fn guess(&self) -> Option<(&P, &'static str)> {
        let speculatable = match &self.speculatable {
            None | Some((_, Speculation::Never)) => None,
            Some((place, _)) => Some((place, "speculatable")),
        };
        (self.pure.as_ref().map(|place| (place, "pure"))).or(speculatable)
    }

    /// The word that says that it has no effects.
    pub fn denial(&self) -> Option<(&P, &'static str)> {
        let no_effects = self.no_effects.as_ref().map(|place| (place, "no_effects"));
        (self.pure.as_ref().map(|place| (place, "pure"))).or(no_effects)
    }

    /// Whether its list of effects is complete. Otherwise it may do anything.
    pub fn is_complete(&self) -> bool {
        self.guess().is_some() || self.no_effects.is_some() || !self.list.is_empty()
    }

    /// Each word that contradicts another.
    pub fn contradictions(&self) -> Vec<Fault<P>> {
        let mut faults = Vec::new();
        if let (Some(_), Some((place, Speculation::Never | Speculation::Unless(..)))) =
            (&self.pure, &self.speculatable)
        {
            let message =
                "a `pure` operator is always speculatable; write `no_effects` in place of `pure`";
            faults.push((place.clone(), message.to_owned()));
        }
        if let (Some((_, guess)), Some(place)) = (self.guess(), &self.may_not_terminate) {
            let message = format!(
                "an operator that may not terminate cannot be fired on a guess, so it is not `{guess}`"
            );
            faults.push((place.clone(), message));
        }
        for (index, effect) in self.list.iter().enumerate() {
            let messages = [self.forbids(effect), self.frees_before(effect)];
            let place = || effect.kind.0.clone();
            faults.extend(messages.into_iter().flatten().map(|text| (place(), text)));
            faults.extend(effect.users_fault(&self.list[..index]));
        }
        faults
    }

    fn forbids(&self, effect: &Effect<P>) -> Option<String> {
        let (kind, target) = (effect.kind.1, &effect.target.1);
        if let Some((_, none)) = self.denial() {
            return Some(format!(
                "`{kind}` contradicts `{none}`, which declares that there are no effects"
            ));
        }
        let lasts = matches!(
            (kind, target),
            (Kind::Write | Kind::Free, Target::Resource(_))
        );
        (lasts && self.guess().is_some()).then(|| {
            format!("`{kind}({target})` cannot be undone, so the operator is not `speculatable`")
        })
    }

    fn frees_before(&self, effect: &Effect<P>) -> Option<String> {
        let (kind, target) = (effect.kind.1, &effect.target.1);
        let stages = |kind| {
            let list = self.list.iter();
            (list.filter(move |other| other.kind.1 == kind && other.target.1 == *target))
                .map(Effect::stage)
        };
        let is_freed = stages(Kind::Free).any(|stage| stage < effect.stage())
            && !stages(Kind::Allocate).any(|stage| stage <= effect.stage());
        is_freed.then(|| format!("`{kind}({target})` has a later stage than `free({target})`"))
    }
}

impl<P: Clone> Effect<P> {
    /// An effect with no options yet.
    pub fn new(kind: (P, Kind), target: (P, Target)) -> Self {
        Self {
            kind,
            target,
            stage: None,
            full: None,
            users: None,
        }
    }

    /// Its stage.
    pub fn stage(&self) -> u32 {
        self.stage.unwrap_or(0)
    }

    /// Takes the option `word`. `number` reads the `= N` after it, and `fault` words an error there.
    pub fn set<E>(
        &mut self,
        (place, word): (P, &str),
        number: impl FnOnce() -> Result<u32, E>,
        fault: impl FnOnce(Fault<P>) -> E,
    ) -> Result<(), E> {
        let (repeated, what) = match word {
            "stage" => (self.stage.replace(number()?).is_some(), "its stage"),
            "users" => {
                let users = (place.clone(), number()?);
                (self.users.replace(users).is_some(), "its users")
            }
            "full" | "partial" => (
                self.full.replace(word == "full").is_some(),
                "whether it is full or partial",
            ),
            _ => {
                let message = "expected `stage = N`, `full`, `partial` or `users = N`";
                return Err(fault((place, message.to_owned())));
            }
        };
        match repeated {
            true => Err(fault((
                place,
                format!("this effect has already said {what}"),
            ))),
            false => Ok(()),
        }
    }

    fn users_fault(&self, earlier: &[Self]) -> Option<Fault<P>> {
        let ((place, users), target) = (self.users.as_ref()?, &self.target.1);
        let same = earlier.iter().filter(|other| other.target.1 == *target);
        let mut others = same.filter_map(|other| Some(other.users.as_ref()?.1));
        let message = if matches!(target, Target::Port(_)) {
            "only a named resource, such as \"database\", has `users`".to_owned()
        } else if *users == 0 {
            "a resource must admit at least one user".to_owned()
        } else {
            let other = others.find(|other| other != users)?;
            format!("{target} was declared with `users = {other}`")
        };
        Some((place.clone(), message))
    }
}

impl Kind {
    /// The kind that a word names.
    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Read, Self::Write, Self::Allocate, Self::Free];
        all.into_iter().find(|kind| kind.word() == word)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Allocate => "allocate",
            Self::Free => "free",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(name) => f.write_str(name),
            Self::Resource(name) => write!(f, "{name:?}"),
        }
    }
}
