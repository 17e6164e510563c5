//! Operators that gather, number and regroup the items of a stream.

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;

use ddq_core::ddq_op;

/// Gives all values of `x`, in order, when `x` ends. For no values it gives an empty `Vec`.
#[ddq_op(outputs(all), pure, fold, combine = append)]
pub fn collect<T>(x: T, #[state] all: &mut Vec<T>) {
    all.push(x);
}

fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
    if all.is_empty() {
        *all = more;
    } else {
        all.append(&mut more);
    }
}

/// Generates the items of each collection, such as a `Vec` or an `Option`.
///
/// It is [`each`](crate::each()) declared pure, so it may work on several collections at once.
#[ddq_op(outputs(x), pure)]
pub fn flatten<I: IntoIterator<IntoIter: Send>>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter()
}

/// Passes on each value of `x` with its `index`, which counts from 0.
#[ddq_op(path = "std/enumerate", outputs(index, y), any_type, pure)]
pub fn enumerate<T>(x: T, #[state] seen: &mut i64) -> (i64, T) {
    *seen += 1;
    (*seen - 1, x)
}

/// Gathers each `size` values into a `Vec`. The last batch may be shorter.
///
/// ```
/// use ddq_core::ddq;
/// use ddq_ops::{batch, collect, each};
///
/// let graph = ddq! {
///     [all] < newop < [items]
///     [all] < collect < [pair] < batch < [x 2]
///     [x] < each < [items]
/// };
/// assert_eq!(graph.run(1..=3)?, [vec![1, 2], vec![3]]);
/// # Ok::<(), ddq_core::Error>(())
/// ```
///
/// # Errors
/// `size` is 0.
#[ddq_op(outputs(batch), no_effects, at_end = |held| Ok(Some(take(held))), holds = |held| !held.is_empty())]
pub fn batch<T>(
    x: T,
    size: usize,
    #[state] held: &mut Vec<T>,
) -> Result<Option<Vec<T>>, &'static str> {
    let size = positive(size)?;
    held.push(x);
    Ok((held.len() >= size).then(|| std::mem::replace(held, Vec::with_capacity(size))))
}

/// Gives the latest `size` values for each value of `x`, once there are that many.
///
/// # Errors
/// `size` is 0.
#[ddq_op(outputs(window), no_effects)]
pub fn window<T: Clone>(
    x: T,
    size: usize,
    #[state] latest: &mut VecDeque<T>,
) -> Result<Option<Vec<T>>, &'static str> {
    let size = positive(size)?;
    latest.push_back(x);
    latest.drain(..latest.len().saturating_sub(size));
    Ok((latest.len() == size).then(|| latest.iter().cloned().collect()))
}

pub(crate) fn positive(size: usize) -> Result<usize, &'static str> {
    if size > 0 {
        Ok(size)
    } else {
        Err("a size cannot be 0")
    }
}

/// Gives the values of `x` for each `key`, in their order, when `x` ends.
#[ddq_op(outputs(groups), pure, fold, combine = |groups, more| {
    for (key, values) in more {
        append(groups.entry(key).or_default(), values);
    }
})]
pub fn group_by<K: Ord, T>(key: K, x: T, #[state] groups: &mut BTreeMap<K, Vec<T>>) {
    groups.entry(key).or_default().push(x);
}

/// Pairs `x` with each value that `groups` has for its `key`: an inner join with what [`group_by()`] gave.
///
/// ```
/// use ddq_core::ddq;
/// use ddq_ops::{collect, each, group_by, join};
///
/// let graph = ddq! {
///     [all] < newop < [people orders]
///     [names] < group_by < [id name] < { |pair: (u32, &str)| pair } < [person] < each < [people]
///     [buyer item] < { |pair: (u32, char)| pair } < [order] < each < [orders]
///     [all] < collect < [line] < { |item, name| format!("{name}: {item}") } < [what who] < join < [buyer item names]
/// };
/// let all = graph.run(([(1, "Ada"), (2, "Grace")], [(2, 'x'), (3, 'y'), (1, 'z')]))?;
/// assert_eq!(all, ["Grace: x", "Ada: z"]);
/// # Ok::<(), ddq_core::Error>(())
/// ```
#[ddq_op(outputs(left, right), pure)]
pub fn join<K: Ord, T: Clone, U: Clone>(
    key: K,
    x: T,
    groups: &BTreeMap<K, Vec<U>>,
) -> impl Iterator<Item = (T, U)> + use<K, T, U> {
    let matches = groups.get(&key).cloned().unwrap_or_default();
    std::iter::repeat_n(x, matches.len()).zip(matches)
}
