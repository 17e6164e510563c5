//! Many short lists in one allocation.

use crate::base::pages;

/// A list for each key from 0.
pub(crate) struct Table<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Table<T> {
    /// One without keys.
    fn default() -> Self {
        Self {
            starts: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T: Copy> Table<T> {
    /// Groups `pairs` by key, keeping their order.
    pub(crate) fn group(keys: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        match pairs.clone().next() {
            Some((_, filler)) => Self::gather(keys, filler, |table| {
                (pairs.clone()).for_each(|(key, item)| table.add(key, item));
            }),
            None => Self {
                starts: vec![0; keys + 1],
                items: Vec::new(),
            },
        }
    }

    /// The same with plain loops: `each` is called twice, and adds all pairs each time.
    #[inline]
    pub(crate) fn gather(keys: usize, filler: T, each: impl Fn(&mut Gathering<T>)) -> Self {
        let mut table = Gathering {
            starts: pages::filled(0, keys + 2),
            items: None,
        };
        each(&mut table);
        let mut total = 0;
        for start in &mut table.starts {
            total += *start;
            *start = total;
        }
        table.items = Some(pages::filled(filler, total as usize));
        each(&mut table);
        table.starts.pop();
        Self {
            starts: table.starts,
            items: table.items.unwrap_or_default(),
        }
    }

    #[inline]
    pub(crate) fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// A table that is being counted, and then filled.
pub(crate) struct Gathering<T> {
    starts: Vec<u32>,
    items: Option<Vec<T>>,
}

impl<T> Gathering<T> {
    #[inline]
    pub(crate) fn add(&mut self, key: usize, item: T) {
        let Some(items) = &mut self.items else {
            return self.starts[key + 2] += 1;
        };
        items[self.starts[key + 1] as usize] = item;
        self.starts[key + 1] += 1;
    }
}
