//! A recording as one HTML page. The page is fixed, and draws the data that is put into it as JSON.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use super::recording::{Recorded, Recording};
use super::text::{Json, json_list};
use super::timeline::coarsen;
use crate::observe::analysis::{Analysis, Flow};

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
    f.write_str(r#"<script type="application/json" id="data">"#)?;
    data(recording, f)?;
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

fn data(recording: &Recording, f: &mut Formatter<'_>) -> fmt::Result {
    let shown = choose(recording);
    let programs = json_list(&recording.programs, |f, program| {
        let analysis = Analysis::measured(program, program.threads);
        let verdict = analysis.verdict();
        write!(
            f,
            r#"{{"summary":{},"verdict":{},"graphs":{}}}"#,
            Json(&program.summary()),
            json_list(&verdict, |f, line| Json(line).fmt(f)),
            json_list(0..program.graphs.len(), |f, index| {
                graph(program, index, &analysis, &shown, f)
            })
        )
    });
    let tracks = &recording.timeline.tracks;
    let tracks = json_list(tracks, |f, track| {
        let mut spans = track.spans.clone();
        coarsen(&mut spans, SPANS / tracks.len(), 0);
        let spans = json_list(&spans, |f, span| {
            let operator: i64 = if span.mixed { -1 } else { span.operator.into() };
            write!(
                f,
                "[{},{},{},{},{operator}]",
                span.start, span.end, span.busy, span.firings
            )
        });
        write!(f, r#"{{"name":{},"spans":{spans}}}"#, Json(&track.name))
    });
    let (omitted, unrecorded) = (shown.len().saturating_sub(OPERATORS), recording.unrecorded);
    write!(f, r#"{{"programs":{programs},"tracks":{tracks},"#)?;
    write!(f, r#""omitted":{omitted},"unrecorded":{unrecorded}}}"#)
}

fn graph(
    program: &Recorded,
    index: usize,
    analysis: &Analysis,
    shown: &[bool],
    f: &mut Formatter<'_>,
) -> fmt::Result {
    let (sketch, graph) = (&program.sketches[index], &program.graphs[index]);
    let (flow, bounds) = (Flow::new(sketch), &analysis.bounds[index]);
    let levels = flow.levels();
    let is_shown = |operator: &usize| shown[graph.first + operator];
    let numbers = |operators: &[usize]| {
        let shown = operators.iter().copied().filter(is_shown);
        json_list(shown, |f, operator| (graph.first + operator).fmt(f)).to_string()
    };
    let arrows_left = std::cell::Cell::new(ALL_ARROWS);
    let operators = json_list((0..levels.len()).filter(is_shown), |f, index| {
        let (operator, tally) = (&sketch.operators[index], &graph.operators[index]);
        let mut readers: Vec<_> =
            (flow.readers(index).take(ARROWS.min(arrows_left.get()))).collect();
        readers.sort_unstable();
        readers.dedup();
        arrows_left.set(arrows_left.get() - readers.len());
        let mut waits = tally.waits.clone();
        waits.sort_by_key(|&(_, time)| Reverse(time));
        let waits = json_list(waits.iter().take(LISTED), |f, (wait, time)| {
            write!(f, "[{},{time}]", Json(&wait.describe(sketch)))
        });
        write!(
            f,
            r#"{{"id":{},"name":{},"place":{},"writes":{},"call":{},"firings":{},"time":{},"end":{},"level":{},"readers":{},"waits":{waits}}}"#,
            graph.first + index,
            Json(operator.name()),
            Json(&operator.origin.to_string()),
            Json(&sketch.outputs(operator)),
            operator.callee.is_some(),
            tally.firings,
            tally.time,
            Json(&tally.retirement(sketch, graph.frames)),
            levels[index],
            numbers(&readers),
        )
    });
    let unread: Vec<_> = graph.unread(sketch).take(LISTED).collect();
    write!(
        f,
        r#"{{"name":{},"frames":{},"path":{},"pathLatency":{},"loop":{},"unread":{},"operators":{operators}}}"#,
        Json(&sketch.name),
        graph.frames,
        numbers(&bounds.path),
        bounds.path_latency,
        numbers(bounds.limit.operators()),
        json_list(&unread, |f, line| Json(line).fmt(f)),
    )
}
