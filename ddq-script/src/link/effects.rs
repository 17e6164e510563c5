//! The properties `effects`, `pure`, `part` and `parts`, which any basic operator may have.

use std::ops::Range;

use ddq_core::raw::{Draft, Effect, EffectKind, Effects, NodeId, Signature, Speculation, Target};
use ddq_core::typed::Placed;
use ddq_syntax::effects::{self as written, Declarations, Fault, Kind};
use ddq_syntax::flat::{Graph, Literal, Port};
use ddq_syntax::{Diagnostic, Sources, Span, Spanned};

use super::Bound;
use crate::intern;

/// Bytes in the text of `effects`.
type Place = Range<usize>;

/// Stands for the property `pure`, which lies outside the text of `effects`.
const PURE_PROPERTY: Place = usize::MAX..usize::MAX;

/// An operator whose properties are read.
pub(super) struct Subject<'a> {
    pub bound: &'a Bound<'a>,
    pub graph: &'a Graph,
    pub sources: &'a Sources,
}

type Faults = Vec<Diagnostic>;

impl Subject<'_> {
    pub fn apply(&self, draft: &mut Draft, placed: &Placed) -> Result<(), Faults> {
        let &Placed::Basic(node) = placed else {
            return self.refuse_on_composite();
        };
        self.set_effects(draft, node)?;
        let integer = |literal: &Literal| literal.to_int()?.try_into().ok();
        let [part, parts] = ["part", "parts"].map(|name| self.setting(name, "an integer", integer));
        match (part?, parts?) {
            (Some(part), Some(parts)) => draft.set_part(node, part.value, parts.value),
            (Some(only), None) | (None, Some(only)) => {
                return Err(fault("`part` and `parts` must be set together", only.span));
            }
            (None, None) => {}
        }
        Ok(())
    }

    fn refuse_on_composite(&self) -> Result<(), Faults> {
        let mut names = ddq_syntax::effects::PROPERTIES.iter();
        let Some((name, port)) = names.find_map(|name| Some((name, self.property(name)?))) else {
            return Ok(());
        };
        let error = Diagnostic::error(format!("a composite has no `{name}` of its own"));
        Err(vec![
            (error.label(port.span, "")).remedy("set it on an operator inside"),
        ])
    }

    /// The property of this name, unless that is one of the operator's ports.
    fn property(&self, name: &str) -> Option<Port> {
        let mut properties = self.bound.operator.properties.iter();
        let property = properties.find(|it| *it.name == *name && it.side.is_none())?;
        let is_port = |side| self.interface_names(side).contains(&name);
        (!is_port(0) && !is_port(1)).then(|| property.port())
    }

    fn interface_names(&self, side: usize) -> &[&'static str] {
        match &self.bound.target {
            super::Target::Code(code) => &code.interface().names[side],
            super::Target::Call(_) => &[],
        }
    }

    fn setting<T>(
        &self,
        name: &str,
        kind: &str,
        convert: impl Fn(&Literal) -> Option<T>,
    ) -> Result<Option<Spanned<T>>, Faults> {
        let Some(port) = self.property(name) else {
            return Ok(None);
        };
        let literal = self.graph[port.object].literal.as_ref();
        let span = literal.map_or(port.span, |literal| literal.span);
        match literal.and_then(|literal| convert(&literal.value)) {
            Some(value) => Ok(Some(Spanned { value, span })),
            None => Err(fault(format!("`{name}` must be {kind}"), span)),
        }
    }

    fn set_effects(&self, draft: &mut Draft, node: NodeId) -> Result<(), Faults> {
        let text = self.setting("effects", "a string", |literal| literal.to_str().cloned())?;
        let pure = self.setting("pure", "`TRUE` or `FALSE`", Literal::to_bool)?;
        let pure = pure.filter(|pure| pure.value);
        if text.is_none() && pure.is_none() {
            return Ok(());
        }
        let own = draft.signature_of(node);
        let words = text.as_ref().map_or("", |text| &text.value);
        let effects = self.resolve(words, pure.is_some(), &own.effects);
        let locate = |(place, message): Fault<Place>| {
            let span = match (&text, pure) {
                (Some(text), _) if place != PURE_PROPERTY => self.within(text.span, words, place),
                (_, pure) => pure.map_or(self.bound.operator.span, |pure| pure.span),
            };
            Diagnostic::error(message).label(span, "")
        };
        let effects = effects.map_err(|faults| Vec::from_iter(faults.into_iter().map(locate)))?;
        draft.set_effects(node, intern::one(Signature { effects, ..*own }));
        Ok(())
    }

    /// The span of some bytes of a string, or of all of it if it was not written as it reads.
    fn within(&self, string: Span, text: &str, place: Place) -> Span {
        let inside = string.start as usize + 1..string.end as usize - 1;
        match self.sources.file(string.file) {
            Some(file) if file.text.get(inside) == Some(text) => Span {
                start: string.start + 1 + place.start as u32,
                end: string.start + 1 + place.end.max(place.start + 1) as u32,
                ..string
            },
            _ => string,
        }
    }

    /// What the script declares, together with what the operator declares itself.
    fn resolve(&self, text: &str, pure: bool, own: &Effects) -> Result<Effects, Vec<Fault<Place>>> {
        let mut all = Declarations::parse(text).map_err(|fault| vec![fault])?;
        all.pure = all.pure.or(pure.then_some(PURE_PROPERTY));
        let mut faults = all.contradictions();
        let mut list = own.list.to_vec();
        for effect in &all.list {
            list.extend(self.effect(effect).map_err(|fault| faults.push(fault)));
        }
        let speculation = match &all.speculatable {
            Some((_, written::Speculation::Unless(place, name, excluded))) => {
                let input = self.port(0, name).unwrap_or_else(|| {
                    let message = format!("this operator has no input `{name}`");
                    faults.push((place.clone(), message));
                    0
                });
                let excluded = intern::slice(excluded.clone());
                Speculation::UnlessConstantIn { input, excluded }
            }
            _ if all.guess().is_some() => Speculation::Always,
            _ => Speculation::Never,
        };
        faults.extend(denies(&all, speculation, own));
        let effects = Effects {
            declared: own.declared || all.is_complete(),
            list: intern::slice(list),
            speculation,
            may_not_terminate: own.may_not_terminate || all.may_not_terminate.is_some(),
        };
        faults.is_empty().then_some(effects).ok_or(faults)
    }

    fn effect(&self, effect: &written::Effect<Place>) -> Result<Effect, Fault<Place>> {
        let target = match &effect.target {
            (_, written::Target::Resource(name)) => Target::Resource {
                name: intern::text(name),
                users: effect.users.as_ref().map(|&(_, users)| users),
            },
            (place, written::Target::Port(name)) => (self.port(0, name).map(Target::Input))
                .or_else(|| self.port(1, name).map(Target::Output))
                .ok_or_else(|| (place.clone(), unknown_port(name)))?,
        };
        Ok(Effect {
            kind: match effect.kind.1 {
                Kind::Read => EffectKind::Read,
                Kind::Write => EffectKind::Write,
                Kind::Allocate => EffectKind::Allocate,
                Kind::Free => EffectKind::Free,
            },
            target,
            stage: effect.stage(),
            full: effect.full == Some(true),
        })
    }

    /// The input (side 0) or output (side 1) that has this name or number.
    fn port(&self, side: usize, name: &str) -> Option<usize> {
        let ports = &self.bound.ports[side];
        if let Ok(number) = name.parse::<isize>() {
            let index = number.unsigned_abs().checked_sub(1)?;
            return ((number < 0) == (side == 0) && index < ports.len()).then_some(index);
        }
        let mut declared = self.bound.operator.port_names.iter();
        let declared = declared.find(|(known, ..)| **known == *name);
        match declared {
            Some(&(_, its_side, index)) => (its_side as usize == side).then_some(index),
            None => (self.interface_names(side).iter()).position(|&known| known == name),
        }
    }
}

/// A script may add to the effects that an operator declares itself, but take none away.
fn denies(all: &Declarations<Place>, guess: Speculation, own: &Effects) -> Option<Fault<Place>> {
    let may_guess = match own.speculation {
        _ if own.may_not_terminate => false,
        Speculation::Always => true,
        speculation => !own.declared || speculation == guess,
    };
    let denial = all.denial().filter(|_| !own.list.is_empty());
    let (place, word) = denial.or(all.guess().filter(|_| !may_guess))?;
    let message = format!("`{word}` contradicts what the operator declares itself");
    Some((place.clone(), message))
}

fn unknown_port(name: &str) -> String {
    let advice = match name.parse::<isize>() {
        Ok(_) => "outputs count from 1, and inputs from -1".to_owned(),
        Err(_) => format!("a named resource is written in quotes, '{name}'"),
    };
    format!("this operator has no port `{name}`; {advice}")
}

fn fault(message: impl Into<String>, span: Span) -> Faults {
    vec![Diagnostic::error(message).label(span, "")]
}
