//! Disjoint sets of indices.

pub struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(size: usize) -> Self {
        Self((0..size as u32).collect())
    }

    /// Adds a set with one new member.
    pub fn add(&mut self) -> u32 {
        let item = self.0.len() as u32;
        self.0.push(item);
        item
    }

    /// The least member of the set of `item`.
    pub fn find(&mut self, mut item: u32) -> u32 {
        while self.0[item as usize] != item {
            let above = self.0[self.0[item as usize] as usize];
            self.0[item as usize] = above;
            item = above;
        }
        item
    }

    pub fn union(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}
