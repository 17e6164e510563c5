//! Which properties belong to what, so that none is ever set where it would be ignored.

use crate::flat::{Operator, Source};
use crate::launch::{SETTINGS, SIZES, Target};
use crate::{Diagnostic, Span, effects};

const OF_OBJECTS: [&str; 3] = ["consumable", "depth", "nodel"];
const OF_OPERATORS: [&str; 8] = [
    "once",
    "repeat",
    "capacity",
    "after",
    "processor",
    "rank",
    "latency",
    "issue",
];
/// The properties that order, remember or rescue an operator's firings. They stay among its other
/// properties, since a port of the same name comes first.
pub const POLICY: [&str; 6] = ["ordered", "retry", "backoff", "timeout", "error", "memo"];
const OF_C_OPERATORS: [&str; 2] = ["finish", "overwrites"];
const OF_C_FUNCTIONS: [&str; 2] = ["parameters", "returns"];

/// Whether the language gives an operator's property of this name a meaning.
pub(crate) fn is_of_operators(name: &str) -> bool {
    OF_OPERATORS.contains(&name)
        || POLICY.contains(&name)
        || effects::PROPERTIES.contains(&name)
        || owner(name).is_some()
}

/// The kind of operator that has this property, unless all or none have it.
fn owner(name: &str) -> Option<&'static str> {
    Some(match name {
        "parameters" => "C functions and kernels",
        _ if OF_C_FUNCTIONS.contains(&name) => "C functions",
        _ if OF_C_OPERATORS.contains(&name) => "C operators that have no `parameters`",
        _ if SETTINGS.contains(&name) || SIZES.contains(&name) => "kernels",
        _ => return None,
    })
}

/// The error if `operator`, which has no port of this name, would ignore the property. `None`
/// stands for a composite that is expanded.
pub(crate) fn misplaced(name: &str, span: Span, operator: Option<&Operator>) -> Option<Diagnostic> {
    let is_own = match operator.map(|operator| (operator, &operator.source)) {
        Some((_, source)) if Target::of_source(source).is_some() => {
            SETTINGS.contains(&name) || SIZES.contains(&name)
        }
        Some((operator, Source::Basic { function, .. })) => match &*function.loader {
            "load_so" | "load_builtin" => {
                let is_plain = operator
                    .properties
                    .iter()
                    .any(|it| &*it.name == "parameters");
                OF_C_FUNCTIONS.contains(&name) || (OF_C_OPERATORS.contains(&name) && !is_plain)
            }
            crate::formula::LOADER => false,
            // Another crate's processor may read a property of any name.
            _ => true,
        },
        _ => false,
    };
    let error = |message| Diagnostic::error(message).label(span, "");
    match () {
        _ if is_own => None,
        _ if OF_OBJECTS.contains(&name) => Some(
            error(format!(
                "`{name}` is a property of objects, and this is an operator"
            ))
            .remedy("set it on an input or an output"),
        ),
        _ => Some(
            error(format!(
                "`{name}` is a property of {}, and this operator would ignore it",
                owner(name)?
            ))
            .remedy("remove it"),
        ),
    }
}
