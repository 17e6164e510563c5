//! Compares a kernel's declared parameters with those that its compiler saw.

use ddq_syntax::launch::{Parameter, Passing, Scalar};

/// What is known of a parameter of the source.
pub(crate) struct Actual {
    /// The ways to declare it: each with its type but for the sign, or `None` if any type will do.
    pub ways: Vec<(Passing, Option<Scalar>)>,
    /// Its type in messages.
    pub text: String,
}

impl Actual {
    pub fn new(passings: &[Passing], scalar: Option<Scalar>, text: String) -> Self {
        let ways = passings.iter().map(|&passing| (passing, scalar)).collect();
        Self { ways, text }
    }
}

/// The ways to declare a pointer that the source does not write through.
pub(crate) const READ_ONLY: &[Passing] = &[Passing::Read, Passing::Write];

pub(crate) fn compare(
    kernel: &str,
    declared: &[&Parameter],
    actual: &[Actual],
) -> Result<(), String> {
    if declared.len() != actual.len() {
        let (actual, declared) = (actual.len(), declared.len());
        return Err(format!(
            "`{kernel}` has {actual} parameters, and the list has {declared}"
        ));
    }
    for (declared, actual) in declared.iter().zip(actual) {
        let fits = |&(passing, scalar): &(_, Option<Scalar>)| {
            passing == declared.passing && scalar.is_none_or(|it| it.resembles(declared.scalar))
        };
        if !actual.ways.iter().any(fits) {
            let (name, text) = (&declared.name, &actual.text);
            return Err(format!(
                "`{name}` does not match the source of `{kernel}`, where it is `{text}`"
            ));
        }
    }
    Ok(())
}

/// The error for a kernel that is not among the `known` ones of its file.
pub(crate) fn no_such_kernel<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = Vec::from_iter(known).join(", ");
    let known = if known.is_empty() { "none" } else { &known };
    format!("no kernel `{name}`; the program has {known}")
}
