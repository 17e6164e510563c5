//! A breadth-first search from node 0 of 2²⁰, each with 2 to 10 random edges.

use std::mem::take;
use std::time::Duration;

use ddq_ventus::{Arg, Error, Grid, Kernel, Options, Program};

use super::{Work, checksum};
use crate::turns::timed;
use crate::work::mix;

const N: u32 = 1 << 20;

pub struct Search {
    expand: Kernel,
    advance: Kernel,
    /// Each node's first edge, and its number of edges.
    nodes: Vec<[u32; 2]>,
    edges: Vec<u32>,
}

struct State {
    frontier: Vec<u8>,
    next: Vec<u8>,
    visited: Vec<u8>,
    cost: Vec<i32>,
}

impl State {
    fn new() -> Self {
        let (mut frontier, mut cost) = (vec![0; N as usize], vec![-1; N as usize]);
        (frontier[0], cost[0]) = (1, 0);
        Self {
            visited: frontier.clone(),
            frontier,
            next: vec![0; N as usize],
            cost,
        }
    }

    fn checksum(&self) -> u64 {
        checksum(self.cost.iter().map(|&cost| cost as u32))
    }
}

impl Search {
    pub fn new(program: &Program) -> Result<Self, Error> {
        let (mut nodes, mut edges, mut seed) = (Vec::new(), Vec::new(), 1);
        let mut below = |bound| {
            seed = mix(seed);
            (seed >> 32) as u32 % bound
        };
        for _ in 0..N {
            let count = 2 + below(9);
            nodes.push([edges.len() as u32, count]);
            edges.extend((0..count).map(|_| below(N)));
        }
        Ok(Self {
            expand: program.kernel("BFS_1")?,
            advance: program.kernel("BFS_2")?,
            nodes,
            edges,
        })
    }

    /// Returns the warp instructions.
    fn launch_all(&self, state: &mut State, options: &Options) -> Result<u64, Error> {
        let State {
            frontier,
            next,
            visited,
            cost,
        } = state;
        let (grid, mut count, mut more) = (Grid::new(&[N])?, 0, [1u8]);
        while take(&mut more) != [0] {
            let arguments = [
                Arg::read(&self.nodes),
                Arg::read(&self.edges),
                Arg::write(frontier),
                Arg::write(next),
                Arg::read(visited),
                Arg::write(cost),
                Arg::value(N),
            ];
            count += self.expand.launch(grid, arguments, options)?.instructions;
            let masks = [&mut frontier[..], next, visited, &mut more].map(Arg::write);
            let arguments = masks.into_iter().chain([Arg::value(N)]);
            count += self.advance.launch(grid, arguments, options)?.instructions;
        }
        Ok(count)
    }

    /// One round, by the kernels' own method. Returns whether it reached a new node.
    fn round(&self, state: &mut State) -> bool {
        for (node, &[start, count]) in self.nodes.iter().enumerate() {
            if take(&mut state.frontier[node]) != 0 {
                for &to in &self.edges[start as usize..][..count as usize] {
                    let to = to as usize;
                    if state.visited[to] == 0 {
                        (state.cost[to], state.next[to]) = (state.cost[node] + 1, 1);
                    }
                }
            }
        }
        let mut more = false;
        for node in 0..self.nodes.len() {
            if take(&mut state.next[node]) != 0 {
                (state.frontier[node], state.visited[node], more) = (1, 1, true);
            }
        }
        more
    }
}

impl Work for Search {
    fn simulate(&mut self, options: &Options) -> Result<(Duration, u64, u64), Error> {
        let mut state = State::new();
        let (time, count) = timed(|| self.launch_all(&mut state, options));
        Ok((time, count?, state.checksum()))
    }

    fn plain(&mut self) -> Option<(Duration, u64)> {
        let mut state = State::new();
        let (time, ()) = timed(|| while self.round(&mut state) {});
        Some((time, state.checksum()))
    }
}
