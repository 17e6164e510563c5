//! The manual's table of standard operators is made from their doc comments.

use std::fmt::Write;

use ddq_core::raw::{EffectKind, Signature, Speculation, Target};
use ddq_core::registry;

use crate::program::{Folder, repository};

const RENEW: &str = "DDQ_RENEW=1 cargo test -p ddq-script --test script standard_operators";

/// What it declares, unless that is nothing or that it is pure.
fn effects(signature: &Signature) -> String {
    let mut sentences = String::new();
    for effect in signature.effects.list {
        if let Target::Resource { name, .. } = effect.target {
            let verb = if effect.kind == EffectKind::Read {
                "Reads"
            } else {
                "Writes"
            };
            write!(sentences, " {verb} `{name}`.").unwrap();
        }
    }
    if signature.effects.is_empty() && signature.effects.speculation != Speculation::Always {
        sentences += " Not always speculatable.";
    }
    sentences
}

/// A doc comment as one cell, without its examples and with its links to Rust items as plain code.
fn cell(doc: &str) -> String {
    let prose = doc.split("```").step_by(2).flat_map(str::split_whitespace);
    let text = Vec::from_iter(prose).join(" ");
    ddq_ops::regex::replace(&text, r"\[(`[^`]*`)\](\([\w:]*(\(\))?\))?", "${1}")
        .unwrap()
        .replace('|', "\\|")
}

fn tables() -> String {
    // `ops` has the names that scripts give to types.
    let listing = Folder::new().run(&["ops", "std/"]).out;
    let mut rows = Vec::new();
    for line in listing
        .lines()
        .filter(|line| line.contains("std/") && !line.starts_with(' '))
    {
        let path = line
            .split(" < ")
            .find(|part| !part.starts_with('['))
            .unwrap();
        let entry = registry::find(path)[0];
        let folder = path.rsplit_once('/').unwrap().0;
        let ports = line
            .replace(&format!(" < {path}"), "")
            .replace(&format!("{path} "), "")
            .replace("std/", "");
        let ports = ddq_ops::regex::replace(&ports, r"(\w+::)+", "").unwrap();
        let inputs = entry.signature.inputs;
        let optional = inputs[inputs.len() - entry.signature.optional_inputs as usize..].iter();
        let optional: String = optional
            .map(|input| format!(" `{}:`", input.name))
            .collect();
        let (doc, effects) = (cell(entry.doc), effects(entry.signature));
        rows.push((
            folder,
            format!("| `{path}` | `{ports}`{optional} | {doc}{effects} |\n"),
        ));
    }
    rows.sort_by_key(|row| row.0);
    let mut text = String::new();
    for rows in rows.chunk_by(|a, b| a.0 == b.0) {
        write!(
            text,
            "\n## {}\n\n| Path | Ports | What it does |\n|---|---|---|\n",
            rows[0].0
        )
        .unwrap();
        text.extend(rows.iter().map(|row| &*row.1));
    }
    text
}

#[test]
fn the_manual_lists_what_is_registered() {
    let path = repository().join("docs/standard-operators.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mark = format!("<!-- The rest is made from doc comments by `{RENEW}`. -->\n");
    let current = [page.split_once(&mark).unwrap().0, &mark, &tables()].concat();
    assert!(current.contains("`std/int/add` | `[c: int] < [a: int, b: int]` | `a + b`."));
    match std::env::var_os("DDQ_RENEW") {
        Some(_) => std::fs::write(path, current).unwrap(),
        None => assert!(page == current, "the table is out of date; run `{RENEW}`"),
    }
}
