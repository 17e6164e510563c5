//! Machine files: functional units, and what operators cost on them.

use crate::graph::timing::Timing;
use std::collections::HashMap;

use crate::observe::text::printable;
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::operator::origin::Origin;

/// A file with more faults than this is probably not a machine file.
const FAULTS_SHOWN: usize = 20;

/// Functional units, and what operators cost on them. The default has none.
///
/// ```text
/// # Two pipelined multipliers.
/// unit multiplier capacity=2
/// operator std/real/mul unit=multiplier latency=5 issue=1
/// ```
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// Each one's capacity.
    pub(super) units: HashMap<String, u32>,
    pub(super) operators: HashMap<String, Entry>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub(super) unit: Option<String>,
    pub(super) timing: Timing,
}

/// The word at fault, and what is wrong with it.
type Fault<'a> = (&'a str, String);

impl Machine {
    /// Reads the text of a machine file. `file` names it in messages.
    ///
    /// # Errors
    /// An error of kind [`ErrorKind::Load`] gives the place of each fault.
    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (mut machine, mut faults) = (Self::default(), Vec::new());
        // Units go first, so that the order of lines means nothing.
        for units in [true, false] {
            let results = text.lines().zip(1..).filter_map(|(line, number)| {
                let mut words = (line.split_whitespace()).take_while(|it| !it.starts_with('#'));
                let kind = words.next().filter(|&kind| (kind == "unit") == units)?;
                let (word, message) = machine.line(kind, words).err()?;
                let before = &line[..word.as_ptr().addr() - line.as_ptr().addr()];
                let column = before.chars().count() as u32 + 1;
                let origin = Origin::new("", file.to_owned(), number, column);
                Some(Problem::new(printable(&message)).at(&origin, "here"))
            });
            faults.extend(results.take(FAULTS_SHOWN));
        }
        match faults.is_empty() {
            true => Ok(machine),
            false => Err(Error::new(ErrorKind::Load, faults, None)),
        }
    }

    fn line<'a>(
        &mut self,
        kind: &'a str,
        mut words: impl Iterator<Item = &'a str>,
    ) -> Result<(), Fault<'a>> {
        let keys: &[&str] = match kind {
            "unit" => &["capacity"],
            "operator" => &["unit", "latency", "issue"],
            _ => return Err((kind, "a line starts with `unit` or `operator`".into())),
        };
        let name = (words.next().filter(|name| !name.contains('=')))
            .ok_or_else(|| (kind, format!("this {kind} has no name")))?;
        let is_new = match kind {
            "unit" => self.units.insert(name.into(), 1).is_none(),
            _ => !self.operators.contains_key(name),
        };
        if !is_new {
            return Err((name, format!("the {kind} `{name}` is described twice")));
        }

        let (mut entry, mut seen) = (Entry::default(), Vec::new());
        for word in words {
            let Some((key, value)) = word.split_once('=').filter(|(key, _)| keys.contains(key))
            else {
                let expected = keys.join("=…`, `");
                return Err((word, format!("`{word}` is none of `{expected}=…`")));
            };
            if seen.contains(&key) {
                return Err((word, format!("`{key}` is given twice")));
            }
            seen.push(key);
            let time = || Timing::check(key, value.parse().ok()).map_err(|why| (value, why));
            match key {
                "latency" => entry.timing.latency = Some(time()?),
                "issue" => entry.timing.issue = Some(time()?),
                "unit" if self.units.contains_key(value) => entry.unit = Some(value.into()),
                "unit" => return Err((value, format!("there is no line `unit {value}`"))),
                _ => match value.parse() {
                    Ok(capacity @ 1..) => drop(self.units.insert(name.into(), capacity)),
                    _ => return Err((value, "`capacity` must be a whole number from 1".into())),
                },
            }
        }
        if kind == "operator" {
            self.operators.insert(name.into(), entry);
        }
        Ok(())
    }
}
