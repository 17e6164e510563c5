//! `ddq-script ops`

use std::fmt;

use ddq_core::registry::{self, Entry};

use super::{Status, output, refuse};
use crate::code::{Interface, Slot, interface_of, optional_of};

pub(super) fn list(filter: Option<&str>) -> Result<(), Status> {
    let mut entries = registry::entries();
    // Standard operators that have no `std/` path are only parts of others.
    entries.retain(|entry| !entry.path().starts_with("ddq_ops/"));
    if let Some(filter) = filter {
        entries.retain(|entry| entry.path().contains(filter));
        if entries.is_empty() {
            return Err(refuse(format!("no operator's path contains `{filter}`")));
        }
    }
    output::print(fmt::from_fn(|out| {
        (entries.iter()).try_for_each(|entry| describe(entry, filter.is_some(), out))
    }))
}

fn describe(entry: &Entry, in_full: bool, out: &mut fmt::Formatter) -> fmt::Result {
    let interface = interface_of(entry);
    let (inputs, outputs) = (ports(&interface, 0), ports(&interface, 1));
    let parts = [outputs, Some(interface.title.to_string()), inputs];
    writeln!(
        out,
        "{}",
        parts.into_iter().flatten().collect::<Vec<_>>().join(" < ")
    )?;
    if entry.signature.optional_inputs > 0 {
        writeln!(
            out,
            "    Optional inputs: {}",
            optional_of(entry).join(", ")
        )?;
    }
    let lines = entry
        .doc
        .trim()
        .lines()
        .map(|line| line.strip_prefix(' ').unwrap_or(line));
    lines
        .take_while(|line| in_full || !line.is_empty())
        .try_for_each(|line| writeln!(out, "{}", format!("    {line}").trim_end()))
}

fn ports(interface: &Interface, side: usize) -> Option<String> {
    let port = |(index, slot): (usize, &Slot)| {
        let ty = match slot {
            Slot::Is(ty) => ty.to_string(),
            Slot::Variable => "T".to_owned(),
            Slot::Any => "any".to_owned(),
        };
        match interface.names[side].get(index) {
            Some(&"") => ty,
            Some(name) => format!("{name}: {ty}"),
            None => format!("{ty}…"),
        }
    };
    let ports: Vec<String> = interface.slots[side].iter().enumerate().map(port).collect();
    (!ports.is_empty()).then(|| format!("[{}]", ports.join(", ")))
}
