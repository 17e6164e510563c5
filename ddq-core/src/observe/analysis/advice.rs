//! What to change, named by its setting and by the user's line.

use super::Analysis;
use super::bounds::Limit;
use super::costs::{Load, Unit};
use super::usage::{Place, Usage};
use crate::observe::sketch::Operator;
use crate::observe::text::duration;

/// A run that takes this many times its bound is held up by something that the bound leaves out.
const FAR_FROM_THE_BOUND: f64 = 1.15;
/// Firings are uneven if one takes this many times their mean.
const UNEVEN: f64 = 3.0;

impl Analysis {
    pub(super) fn advice(&self) -> String {
        let (latency, throughput) = (self.latency_bound(), self.throughput_bound());
        match &self.busiest {
            Some(load) if !self.latency_binds() => self.advice_on_throughput(load),
            _ if latency == 0.0 => "Nothing here costs any time.".into(),
            _ => self.advice_on_latency(latency / throughput),
        }
    }

    fn operator(&self, (graph, index): Place) -> &Operator {
        &self.sketches[graph].operators[index]
    }

    /// The operator with the most latency among these.
    fn slowest(&self, operators: &[usize]) -> String {
        let latency = |&&operator: &&usize| self.costs.graphs[0].operators[operator].latency;
        let slowest = (operators.iter().rev()).max_by(|a, b| latency(a).total_cmp(&latency(b)));
        slowest.map_or_else(String::new, |&operator| self.name((0, operator)))
    }

    /// `slack` is how many times the units could do the work in the time that it takes.
    fn advice_on_latency(&self, slack: f64) -> String {
        let bounds = &self.bounds[0];
        match &bounds.limit {
            Limit::Loop(operators) => {
                let split = match (slack - 1e-9).ceil() {
                    ways @ 2.0..1e6 => format!(
                        ", or split it into independent loops: {ways} would reach the throughput bound"
                    ),
                    _ => String::new(),
                };
                let slowest = self.slowest(operators);
                format!("Take work out of the loop, where {slowest} costs most{split}.")
            }
            &Limit::State(operator) => self.advice_on_one_at_a_time((0, operator)),
            &Limit::Firing(operator) => format!(
                "Split the longest item of {} into several, or make it faster.",
                self.name((0, operator))
            ),
            Limit::Path | Limit::Nothing => format!(
                "Shorten the critical path, where {} costs most, or split its operators into parts that can overlap.",
                self.slowest(&bounds.path)
            ),
        }
    }

    fn advice_on_throughput(&self, load: &Load) -> String {
        let (heaviest, time) = load.heaviest();
        let more = match &load.unit {
            &Unit::Own(operator) => return self.advice_on_one_at_a_time((0, operator)),
            Unit::Functional(unit) => format!("Add capacity to `{unit}`"),
            Unit::Resource("stdout") => {
                "Write the lines in blocks, with `std/file/write_lines` and the path `-`".into()
            }
            Unit::Resource(resource) => format!("Raise the `users` of `{resource}` where it is declared"),
            Unit::Home => {
                "Set `processor = \"pthread_pool\"` on the C operators that are safe on several threads".into()
            }
            Unit::Threads => "Run it on more cores, with `--threads`".into(),
        };
        let (name, share) = (self.name(heaviest), 100.0 * time / load.time);
        format!("{more}, or cut the work there: {name} has {share:.0}% of it.")
    }

    /// How to have more firings of an operator under way.
    fn advice_on_one_at_a_time(&self, place: Place) -> String {
        let (operator, name) = (self.operator(place), self.name(place));
        let signature = operator.signature;
        // Nobody can change what a standard operator declares.
        let is_own = !signature.name.starts_with("std/") && operator.callee.is_none();
        if signature.generator {
            return format!(
                "{name} makes its items one at a time. Split its input among several, or move work from it into a pure operator after it."
            );
        }
        if signature.stateful {
            return match is_own && signature.writes_once && !signature.combines {
                true => format!(
                    "Make {name} a `fold` with `combine`, so that it spreads over the workers."
                ),
                false => format!(
                    "{name} has state, so it fires one at a time. Make it faster, or move the work that needs no state into a pure operator."
                ),
            };
        }
        let capacity = operator.capacity;
        let wanted = match self.costs.threads {
            Some(threads) => (threads as f64).max(2.0 * f64::from(capacity)),
            None => (f64::from(capacity) * self.throughput_bound() / self.latency_bound()).ceil(),
        };
        let to = match wanted {
            2.0..1e6 => format!(" from {capacity} to {wanted}"),
            _ => String::new(),
        };
        let could_spread = is_own && !signature.effects.declared && !signature.placement.waits();
        let or_pure = match self.costs.threads {
            Some(_) if could_spread => ", declare it `pure` if it has no effects",
            _ => "",
        };
        format!("Raise the `capacity` of {name}{to}{or_pure}, or make it faster.")
    }

    /// Why the measured run was far from its bound, if it was.
    pub(super) fn advice_on_the_gap(&self, usage: &Usage) -> Option<String> {
        let bound = self.predicted_time()?.as_nanos() as f64;
        if self.costs.threads != Some(usage.threads) || usage.elapsed < FAR_FROM_THE_BOUND * bound {
            return None;
        }
        let Some(wait) = (usage.waits.first()).filter(|wait| wait.idle > usage.between_firings())
        else {
            return Some("The rest went to starting the run and to passing values. Give each firing more work, or join neighbouring operators.".into());
        };
        let ((graph, index), name) = (wait.operator, self.name(wait.operator));
        let (operator, cost) = (
            self.operator(wait.operator),
            &self.costs.graphs[graph].operators[index],
        );
        let longest = usage.longest.get(&wait.operator).copied().unwrap_or(0.0);
        // Among many short firings some are always slow, and explain nothing.
        let is_uneven =
            longest > UNEVEN * cost.latency && longest > (usage.elapsed - bound) / 100.0;
        Some(if cost.lanes > 1.0 && is_uneven {
            let or_unordered = match operator.ordered {
                true => {
                    ", or set `ordered = FALSE` on it if the order of its results does not matter"
                }
                false => "",
            };
            format!(
                "The firings of {name} are uneven: the longest took {}, and the mean {}. Give it the long items first{or_unordered}.",
                duration(longest),
                duration(cost.latency)
            )
        } else if operator.once || operator.in_loop.is_some() {
            format!("Little else could run beside {name}. Split it into parts that can overlap.")
        } else if cost.lanes > 1.0 {
            format!(
                "{name} can fire on several items at once, but too few were ready. Split its source into several, or raise the `depth` of its inputs."
            )
        } else {
            self.advice_on_one_at_a_time(wait.operator)
        })
    }
}
