//! Lays out checked graphs for the runtime, and chooses how each piece of them runs.
//!
//! A graph in which everything fires once becomes a list of steps, in [`dag`]. Any other is a
//! network of queues, in [`stream`], within which pure stages form pipelines and what must go item
//! by item forms regions. A program's graphs are planned one by one, and call one another freely.

pub(crate) mod dag;
mod resources;
pub(crate) mod stream;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) use resources::{Claim, Resources};

use crate::graph::check::Checked;
use crate::graph::draft::Draft;

/// The plans of a graph, which comes first, and of all that it calls.
pub(crate) struct Plans {
    pub(crate) checked: Arc<[Checked]>,
    pub(crate) graphs: Vec<Plan>,
    pub(crate) resources: Resources,
    /// The most ports that a step of any list has.
    pub(crate) width: usize,
    /// Whether the latest run was so long that the next should spread from its start.
    pub(crate) was_long: AtomicBool,
}

pub(crate) enum Plan {
    Dag(Box<dag::Plan>),
    Stream(Box<stream::Plan>),
}

impl Plans {
    /// Without `optimize`, each graph is a plain network that runs as written.
    pub(crate) fn new(checked: &Arc<[Checked]>, optimize: bool) -> Self {
        let mut resources = Resources::default();
        let claims: Vec<_> = checked
            .iter()
            .map(|it| resources.claims(&it.draft))
            .collect();
        let mut lists = if optimize {
            dag::Plan::all(checked, &claims)
        } else {
            Vec::new()
        };
        let plan = |(index, claims)| match lists.get_mut(index).and_then(Option::take) {
            Some(steps) => Plan::Dag(Box::new(steps)),
            None => Plan::Stream(stream::Plan::new(checked, index, claims, optimize).into()),
        };
        let graphs: Vec<_> = claims.into_iter().enumerate().map(plan).collect();
        let width = |plan: &Plan| match plan {
            Plan::Dag(plan) => plan.width,
            Plan::Stream(_) => 0,
        };
        Self {
            checked: checked.clone(),
            width: graphs.iter().map(width).max().unwrap_or(0),
            graphs,
            resources,
            was_long: AtomicBool::new(false),
        }
    }

    /// By object of the first graph, whether a longer queue would change nothing but the speed.
    pub(crate) fn may_run_ahead(checked: &[Checked]) -> Vec<bool> {
        let claims = Resources::default().claims(&checked[0].draft);
        stream::Plan::new(checked, 0, claims, false).may_run_ahead(&checked[0])
    }

    pub(crate) fn draft(&self, graph: usize) -> &Draft {
        &self.checked[graph].draft
    }
}
