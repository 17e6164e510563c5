//! Decides which guesses are worth making, and adopts those that were right.

use super::Worker;
use crate::engine::frame::Held;
use crate::engine::guesses::Verdict;
use crate::graph::draft::NodeId;
use crate::plan::Plan;
use crate::shake::Shake;

impl Worker {
    /// Guesses past the frame's leads, as far as there are idle workers for that.
    pub(super) fn speculate(&mut self, plan: &Plan, held: &mut Held) {
        while let Some(lead) = held.state.leads.pop() {
            let readers = plan
                .writes_of(lead)
                .iter()
                .flat_map(|write| plan.reader_nodes(write.object));
            for id in readers.filter(|&id| plan.node(id).guessable) {
                // A cheap guess gains nothing itself, but may lead to a costly one.
                let cheap = plan.node(id).is_cheap();
                let has_worker =
                    || held.state.running < self.run.pool.threads && !self.run.crew.has_jobs();
                let Some(mut task) = (cheap || has_worker())
                    .then(|| held.state.start_guess(plan, id))
                    .flatten()
                else {
                    continue;
                };
                if let Some(shake) = &self.run.shake {
                    Shake::count(&shake.guesses, true);
                }
                if cheap {
                    self.fire(plan, &held.frame, &mut task, false);
                    held.state.finish(plan, task, self.context.is_ending());
                } else {
                    self.send_away(plan, held, task);
                }
            }
        }
    }

    /// For a node that may start: returns whether its guess does, or soon will, stand for its firing.
    pub(super) fn use_guess(&mut self, plan: &Plan, held: &mut Held, id: NodeId) -> bool {
        let guess = match held.state.verdict(plan, id) {
            Verdict::Fire => return false,
            Verdict::Wait => return true,
            Verdict::Adopt(guess) => guess,
        };
        if let Some(shake) = &self.run.shake {
            Shake::count(&shake.adopted, true);
        }
        let mut task = self.start(plan, held, id, 1);
        task.outcomes.extend_from_slice(&guess.outcomes);
        task.adopted = true;
        held.state.finish(plan, task, self.context.is_ending());
        held.state.drop_guess(plan, guess);
        true
    }
}
