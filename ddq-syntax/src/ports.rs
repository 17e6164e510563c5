//! Puts an operator's named ports in their places, once its signature is known.

use rustc_hash::FxHashMap;

use crate::flat::{Operator, Port, Side};
use crate::suggest::{NEARBY, count, warn_if_misspelt};
use crate::{Diagnostic, Report, Severity, near_miss, properties};

/// The inputs or the outputs that an operator declares.
#[derive(Clone, Copy, Debug)]
pub struct PortList<'a> {
    /// The names of the ports that must be given. A port without a name has an empty one.
    pub names: &'a [&'a str],
    /// The names of ports that may be left out. The caller finds them among the properties.
    pub optional: &'a [&'a str],
    /// Whether any number of further ports may follow.
    pub variadic: bool,
}

/// The inputs and the outputs of `operator` in the order of `declared`, or `None` after reporting
/// why they do not fit. `title` names the operator in messages.
pub fn arrange_ports(
    operator: &Operator,
    title: &str,
    declared: [PortList<'_>; 2],
    report: &mut Report,
) -> Option<[Vec<Port>; 2]> {
    const SIDES: [Side; 2] = [Side::Input, Side::Output];
    let mut slots = [operator.inputs.clone(), operator.outputs.clone()];
    for (slots, list) in slots.iter_mut().zip(declared) {
        slots.resize(slots.len().max(list.names.len()), None);
    }
    let mut positions = FxHashMap::default();
    for side in (0..2).filter(|_| !operator.properties.is_empty()) {
        let names = declared[side].names.iter().enumerate().rev();
        positions.extend(names.map(|(position, &name)| ((side, name), position)));
    }
    let mut fits = true;
    for property in &operator.properties {
        let name = &*property.name;
        let sides =
            || (0..2).filter(|&side| property.side.is_none_or(|given| given == SIDES[side]));
        if sides().any(|side| declared[side].optional.contains(&name)) {
            continue;
        }
        let place = sides().find_map(|side| Some((side, *positions.get(&(side, name))?)));
        let known = || {
            sides()
                .flat_map(|side| declared[side].names.iter().chain(declared[side].optional))
                .copied()
                .filter(|name| !name.is_empty())
        };
        match (place, property.side) {
            (Some((side, position)), _) => {
                if let Some(other) = slots[side][position]
                    .replace(property.port())
                    .filter(|other| other.object != property.object)
                {
                    let error = Diagnostic::error(format!(
                        "the {} `{name}` of `{title}` is given twice",
                        SIDES[side]
                    ));
                    report.push(
                        error
                            .label(property.span, "by name")
                            .label(other.span, "by position"),
                    );
                    fits = false;
                }
            }
            (None, Some(_)) if !report.wants(Severity::Error, property.span) => fits = false,
            (None, Some(side)) => {
                let error = Diagnostic::error(format!("`{title}` has no {side} `{name}`"))
                    .label(property.span, "");
                let names = known().collect::<Vec<_>>().join(", ");
                let error = if names.is_empty() {
                    error.remedy("give it by position")
                } else {
                    error.note(format!("its {side}s: {names}"))
                };
                report.push(error.suggest(near_miss(name, known())));
                fits = false;
            }
            (None, None) if property.read => {}
            (None, None) => match properties::misplaced(name, property.span, Some(operator)) {
                Some(error) => report.push(error),
                None if properties::is_of_operators(name) => {}
                None => warn_if_misspelt(name, property.span, known().take(NEARBY), report),
            },
        }
    }
    if !fits {
        return None;
    }
    for ((slots, list), side) in slots.iter().zip(declared).zip(SIDES) {
        let gap = slots.iter().position(Option::is_none);
        let extra = slots[list.names.len()..]
            .iter()
            .flatten()
            .next()
            .filter(|_| !list.variadic);
        if gap.is_none() && extra.is_none() {
            continue;
        }
        let verb = if side == Side::Input { "takes" } else { "has" };
        let at_least = if list.variadic { "at least " } else { "" };
        let (wanted, given) = (
            count(list.names.len(), &side.to_string()),
            slots.iter().flatten().count(),
        );
        let error = Diagnostic::error(format!(
            "`{title}` {verb} {at_least}{wanted} but was given {given}"
        ));
        report.push(match (extra, gap) {
            (Some(extra), _) => error.label(extra.span, "one too many"),
            (None, gap) => {
                let gap = gap.unwrap_or_default();
                let name = list.names.get(gap).filter(|name| !name.is_empty());
                let error = error.label(
                    operator.span,
                    name.map_or(format!("{side} {} is missing", gap + 1), |name| {
                        format!("`{name}` is missing")
                    }),
                );
                if side == Side::Output {
                    error.remedy("write `_` for an output that is not needed")
                } else {
                    error
                }
            }
        });
        fits = false;
    }
    fits.then(|| slots.map(|slots| slots.into_iter().flatten().collect()))
}
