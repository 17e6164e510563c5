//! Graphs of other shapes, beside the same work written by hand.

use std::hint::black_box;

use ddq_core::{Graph, ddq, ddq_op};

use super::Family;
use super::streams::{numbers, step, total, turn};
use crate::work::mix;

pub const FAMILY: Family = Family {
    workloads: &["shape/fan-join", "shape/branch-loop", "shape/buffers"],
    run: |bench, workload| {
        let (graph, by_hand, size, operators): (_, fn(u64) -> u64, _, _) = match workload {
            "shape/fan-join" => (fan_join(), fan_join_by_hand, 200_000, 8),
            "shape/branch-loop" => (branch_loop(), branch_loop_by_hand, 500_000, 4),
            _ => (buffers(), buffers_by_hand, 2_000, 6),
        };
        let firings = size as usize * operators;
        bench.time_on(workload, "by hand", 1, firings, || by_hand(black_box(size)));
        if workload == "shape/buffers" {
            bench.time_on(workload, "by hand", 2, firings, || {
                buffers_on_two_threads(size)
            });
        }
        bench.time(workload, "ddq!", firings, |options| {
            graph.run_with(size, options).unwrap()
        });
        bench.goal_on_two_threads(workload, "ddq!", 1.1);
    },
};

#[ddq_op]
fn salted(x: u64, salt: u64) -> u64 {
    mix(x ^ salt)
}

#[ddq_op]
fn join(a: u64, b: u64, c: u64, d: u64) -> u64 {
    (a ^ b).wrapping_add(c ^ d)
}

fn fan_join() -> Graph<u64, u64> {
    ddq! {
        [sum] < newop < [n]
        [x] < numbers < [n]
        [a] < salted < [x 1]  [b] < salted < [x 2]  [c] < salted < [x 3]  [d] < salted < [x 4]
        [sum] < total < [z] < step < [y] < join < [a b c d]
    }
}

fn fan_join_by_hand(n: u64) -> u64 {
    let items = (0..n).map(|x| mix(join(salted(x, 1), salted(x, 2), salted(x, 3), salted(x, 4))));
    items.fold(0, u64::wrapping_add)
}

/// Seldom true, so that the figure shows the firings and not the processor's wrong guesses.
#[ddq_op]
fn is_rare(x: u64) -> bool {
    x >> 60 == 0
}

fn branch_loop() -> Graph<u64, u64> {
    ddq! {
        [end] < newop < [turns]
        x = 1  x.consumable = TRUE
        [rare] < is_rare < [x]
        [yes no] < ddq_ops::branch < [rare x]
        [y] < salted < [yes 7]
        [y] < step < [no]
        [x end] < turn < [y turns]
    }
}

fn branch_loop_by_hand(turns: u64) -> u64 {
    (0..turns).fold(1, |x, _| if is_rare(x) { salted(x, 7) } else { mix(x) })
}

const WORDS: u64 = 64 * 1024 / 8;

#[ddq_op]
fn fill(x: u64) -> Vec<u64> {
    (0..WORDS).map(|word| x ^ word).collect()
}

#[ddq_op]
fn stir(buffer: &mut [u64]) {
    buffer.iter_mut().for_each(|word| *word = mix(*word));
}

#[ddq_op]
fn digest(buffer: &[u64]) -> u64 {
    buffer.iter().fold(0, |all, word| all ^ word)
}

fn buffers() -> Graph<u64, u64> {
    ddq! {
        [sum] < newop < [n]
        [b] < stir < [a] < fill < [x] < numbers < [n]
        [sum] < total < [y] < digest < [c] < stir < [b]
    }
}

fn first_half(x: u64) -> Vec<u64> {
    let mut buffer = fill(x);
    stir(&mut buffer);
    buffer
}

fn second_half(mut buffer: Vec<u64>) -> u64 {
    stir(&mut buffer);
    digest(&buffer)
}

fn buffers_by_hand(n: u64) -> u64 {
    (0..n)
        .map(first_half)
        .map(second_half)
        .fold(0, u64::wrapping_add)
}

fn buffers_on_two_threads(n: u64) -> u64 {
    let (sender, receiver) = std::sync::mpsc::sync_channel(8);
    std::thread::scope(|scope| {
        scope.spawn(move || (0..n).try_for_each(|x| sender.send(first_half(x))));
        receiver
            .into_iter()
            .map(second_half)
            .fold(0, u64::wrapping_add)
    })
}
