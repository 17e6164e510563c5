//! `std/group`: summaries for each key.

use std::collections::HashMap;
use std::hash::Hash;

use ddq_core::{Graph, ddq, ddq_op};

use crate::order::{keep_greater, keep_less};

/// For each `key`, in ascending order, the count, sum, minimum and maximum of its `x`, when they end.
///
/// A key is a text, an int or a long. Memory grows with the number of keys, and not of items. The
/// sum has the same bits on any number of threads. A NaN makes all but the count NaN.
#[ddq_op(
    path = "std/group/stats",
    inputs(key, x),
    outputs(group, count, sum, min, max),
    types(String, i32, i64)
)]
#[allow(
    clippy::type_complexity,
    reason = "the macro reads the ports from this type"
)]
pub fn stats<K: Clone + Hash + Ord + Send + Sync + 'static>()
-> Graph<(K, f64), (K, i64, f64, f64, f64)> {
    ddq! {
        [group count sum min max] < newop < [key x]
        [group count sum min max] < each_group < [groups] < tally < [key x]
    }
}

struct Summary {
    count: i64,
    sum: f64,
    min: f64,
    max: f64,
}

impl Summary {
    #[inline]
    fn merge(&mut self, later: &Summary) {
        self.count += later.count;
        self.sum += later.sum;
        keep_less(&mut self.min, later.min);
        keep_greater(&mut self.max, later.max);
    }
}

/// The first step of `std/group/stats`.
#[ddq_op(pure, fold, combine = merge)]
#[inline]
fn tally<K: Clone + Hash + Eq>(key: &K, x: f64, #[state] groups: &mut HashMap<K, Summary>) {
    let one = Summary {
        count: 1,
        sum: x,
        min: x,
        max: x,
    };
    match groups.get_mut(key) {
        Some(summary) => summary.merge(&one),
        None => _ = groups.insert(key.clone(), one),
    }
}

fn merge<K: Hash + Eq>(groups: &mut HashMap<K, Summary>, later: HashMap<K, Summary>) {
    for (key, summary) in later {
        (groups.entry(key).and_modify(|known| known.merge(&summary))).or_insert(summary);
    }
}

/// The second step of `std/group/stats`.
#[ddq_op(pure)]
fn each_group<K: Ord>(
    groups: HashMap<K, Summary>,
) -> impl Iterator<Item = (K, i64, f64, f64, f64)> {
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    (groups.into_iter()).map(|(key, it)| (key, it.count, it.sum, it.min, it.max))
}
