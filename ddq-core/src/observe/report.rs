//! A recording as one HTML page. The page is fixed, and draws the data that is put into it as JSON.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use serde_json::{Value, json};

use super::recording::{Recorded, Recording};
use super::timeline::{Timeline, coarsen};
use crate::observe::analysis::{Analysis, Dependences};

/// What a browser handles with ease. Beyond it, the costliest operators are kept and short spans are joined.
const OPERATORS: usize = 20_000;
const SPANS: usize = 100_000;
/// Arrows from one operator.
const ARROWS: usize = 5_000;
const ALL_ARROWS: usize = 200_000;
/// Entries in a list of waits or of unread values.
const LISTED: usize = 100;

const PAGE: &str = include_str!("report/page.html");
const STYLE: &str = include_str!("report/page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("report/common.js"),
    include_str!("report/graph.js"),
    include_str!("report/timeline.js"),
    include_str!("report/tables.js"),
];

pub(super) fn page(recording: &Recording, f: &mut Formatter<'_>) -> fmt::Result {
    write!(f, "{PAGE}<style>\n{STYLE}</style>\n")?;
    // Only a `<` can end a script or change how it is read, and JSON has one only inside a string.
    let data = data(recording, 0).to_string().replace('<', "\\u003c");
    write!(f, r#"<script type="application/json" id="data">{data}"#)?;
    write!(f, "</script>\n<script>\n{}</script>\n", SCRIPTS.concat())
}

/// By their number in the timeline, whether operators are shown.
fn choose(recording: &Recording) -> Vec<bool> {
    let graphs = recording.programs.iter().flat_map(|it| &it.graphs);
    let times = graphs.flat_map(|graph| &graph.operators).map(|it| it.time);
    let mut ranked: Vec<_> = times.map(Reverse).zip(0..).collect();
    ranked.sort_unstable();
    let mut shown = vec![false; ranked.len()];
    (ranked.iter().take(OPERATORS)).for_each(|&(_, number)| shown[number] = true);
    shown
}

/// The number of a rank's first operator, which keeps those of all ranks apart.
fn first_of(rank: u32) -> usize {
    rank as usize * (1 << 22)
}

pub(super) fn data(recording: &Recording, rank: u32) -> Value {
    let shown = choose(recording);
    let programs = recording.programs.iter().map(|program| {
        let analysis = Analysis::measured(program, &recording.timeline, program.threads);
        let graphs = (0..program.graphs.len()).map(|index| graph(program, index, &analysis, &shown, rank));
        let whose = if rank == 0 { String::new() } else { format!("Rank {rank}: ") };
        json!({"summary": whose + &program.summary(), "verdict": analysis.verdict(), "graphs": Value::from_iter(graphs)})
    });
    let others =
        |name| (recording.excerpts.iter()).flat_map(move |it| it.list(name).iter().cloned());
    json!({
        "programs": Value::from_iter(programs.chain(others("programs"))),
        "tracks": Value::from_iter(tracks(&recording.timeline, rank).chain(others("tracks"))),
        "omitted": shown.len().saturating_sub(OPERATORS),
        "unrecorded": recording.unrecorded,
    })
}

pub(super) fn tracks(timeline: &Timeline, rank: u32) -> impl Iterator<Item = Value> {
    timeline.tracks.iter().map(move |track| {
        let mut spans = track.spans.clone();
        coarsen(&mut spans, SPANS / timeline.tracks.len(), 0);
        let spans = spans.iter().map(|span| {
            let number = first_of(rank) as i64 + i64::from(span.operator);
            let operator = if span.mixed { -1 } else { number };
            json!([span.start, span.end, span.busy, span.firings, operator])
        });
        json!({"name": track.name, "spans": Value::from_iter(spans)})
    })
}

fn graph(
    program: &Recorded,
    index: usize,
    analysis: &Analysis,
    shown: &[bool],
    rank: u32,
) -> Value {
    let (sketch, graph) = (&program.sketches[index], &program.graphs[index]);
    let (dependences, bounds) = (Dependences::new(sketch), &analysis.bounds[index]);
    let (levels, first) = (dependences.levels(), first_of(rank) + graph.first);
    let is_shown = |operator: &usize| shown[graph.first + operator];
    let numbers = |operators: &[usize]| {
        let shown = operators.iter().copied().filter(is_shown);
        Value::from_iter(shown.map(|operator| first + operator))
    };
    let mut arrows_left = ALL_ARROWS;
    let operators = (0..levels.len()).filter(is_shown).map(|index| {
        let (operator, tally) = (&sketch.operators[index], &graph.operators[index]);
        let mut readers: Vec<_> = dependences
            .readers(index)
            .take(ARROWS.min(arrows_left))
            .collect();
        readers.sort_unstable();
        readers.dedup();
        arrows_left -= readers.len();
        let mut waits = tally.waits.clone();
        waits.sort_by_key(|&(_, time)| Reverse(time));
        let waits =
            (waits.iter().take(LISTED)).map(|(wait, time)| json!([wait.describe(sketch), time]));
        json!({
            "id": first + index,
            "name": operator.name(),
            "place": operator.origin.to_string(),
            "writes": sketch.outputs(operator),
            "call": operator.callee.is_some(),
            "firings": tally.firings,
            "time": tally.time,
            "end": tally.retirement(sketch, graph.frames),
            "level": levels[index],
            "readers": numbers(&readers),
            "waits": Value::from_iter(waits),
        })
    });
    let operators = Value::from_iter(operators);
    json!({
        "name": sketch.name,
        "frames": graph.frames,
        "path": numbers(&bounds.path),
        "pathLatency": bounds.path_latency,
        "loop": numbers(bounds.limit.operators()),
        "unread": Value::from_iter(graph.unread(sketch).take(LISTED)),
        "operators": operators,
    })
}
