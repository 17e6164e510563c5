//! Diagnostics as text, with source excerpts.

use std::fmt;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use ddq_syntax::{Diagnostic, Label, Location, Sources};

pub(crate) struct Rendered<'a> {
    sources: &'a Sources,
    diagnostics: &'a [Diagnostic],
    renderer: Renderer,
}

impl<'a> Rendered<'a> {
    pub fn plain(sources: &'a Sources, diagnostics: &'a [Diagnostic]) -> Self {
        Rendered {
            sources,
            diagnostics,
            renderer: Renderer::plain(),
        }
    }
}

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Makes [`report`] say nothing, on a rank for which another speaks.
#[cfg(feature = "mpi")]
pub(crate) fn mute(is_muted: bool) {
    IS_MUTED.store(is_muted, Ordering::Relaxed);
}

/// Writes to standard error, in colour if that is a terminal.
pub(crate) fn report(sources: &Sources, diagnostics: &[Diagnostic]) {
    if IS_MUTED.load(Ordering::Relaxed) {
        return;
    }
    let mut stderr = std::io::stderr();
    let colour =
        stderr.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let renderer = if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    // There is nowhere left to say that this failed.
    let _ = stderr.write_all(
        Rendered {
            sources,
            diagnostics,
            renderer,
        }
        .to_string()
        .as_bytes(),
    );
}

impl fmt::Display for Rendered<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.iter().try_for_each(|diagnostic| {
            writeln!(
                f,
                "{}\n",
                self.renderer.render(&[group(diagnostic, self.sources)])
            )
        })
    }
}

/// A label whose place is known.
struct Placed<'a> {
    label: &'a Label,
    at: Location<'a>,
    is_primary: bool,
}

fn group<'a>(diagnostic: &'a Diagnostic, sources: &'a Sources) -> Group<'a> {
    /// Labels this many lines apart share an excerpt.
    const NEAR: usize = 2;

    let place = |(index, label): (usize, &'a Label)| {
        Some(Placed {
            label,
            at: sources.locate(label.span)?,
            is_primary: index == 0,
        })
    };
    let mut labels: Vec<Placed> = diagnostic
        .labels
        .iter()
        .enumerate()
        .filter_map(place)
        .collect();
    labels.sort_by_key(|placed| placed.label.span);
    let mut excerpts: Vec<&[Placed]> = labels
        .chunk_by(|a, b| a.label.span.file == b.label.span.file && b.at.line - a.at.line <= NEAR)
        .collect();
    excerpts.sort_by_key(|excerpt| !excerpt.iter().any(|placed| placed.is_primary));

    let level = if diagnostic.is_error() {
        Level::ERROR
    } else {
        Level::WARNING
    };
    Group::with_title(level.primary_title(&diagnostic.message))
        .elements(excerpts.into_iter().filter_map(snippet))
        .elements(
            diagnostic
                .notes
                .iter()
                .map(|note| Level::NOTE.message(printable(note))),
        )
        .elements(
            diagnostic
                .remedy
                .iter()
                .map(|remedy| Level::HELP.message(printable(remedy))),
        )
}

/// Messages, unlike titles and excerpts, would pass a script's escape codes on to the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{FFFD}")
}

/// Only the lines concerned are handed over, so the cost does not grow with the file.
fn snippet<'a>(labels: &[Placed<'a>]) -> Option<Snippet<'a, Annotation<'a>>> {
    let (first, last) = (labels.first()?.at, labels.last()?.at);
    let file = first.file;
    let lines = file.line(first.line)?.start..file.line(last.line)?.end;
    let annotation = |placed: &Placed<'a>| {
        let Range { start, end } = underline(placed)?;
        let kind = if placed.is_primary {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        let text = Some(placed.label.text.as_str()).filter(|text| !text.is_empty());
        Some(
            kind.span(start - lines.start..end - lines.start)
                .label(text),
        )
    };
    let snippet =
        Snippet::source(&file.text[lines.clone()]).path(file.path.to_string_lossy().into_owned());
    Some(
        snippet
            .line_start(first.line)
            .annotations(labels.iter().filter_map(annotation)),
    )
}

/// The part of a span that is on its first line. An empty span is widened to the term there.
fn underline(placed: &Placed) -> Option<Range<usize>> {
    let (start, end) = (
        placed.label.span.start as usize,
        placed.label.span.end as usize,
    );
    let rest = placed
        .at
        .file
        .text
        .get(start..placed.at.file.line(placed.at.line)?.end)?;
    if start < end {
        return Some(start..end.min(start + rest.len()));
    }
    let word = rest
        .find(|c: char| c.is_whitespace() || "[]<=~,(".contains(c))
        .unwrap_or(rest.len());
    let length = match rest[word..].starts_with('(') {
        true => rest.find(')').map_or(word, |close| close + 1),
        false => word,
    };
    Some(start..start + length)
}
