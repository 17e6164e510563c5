//! What the engine holds in place of a value that may lie on another rank.

use std::sync::{Arc, Mutex};

use super::lock;
use super::message::{Key, Message, Rank, ValueId};
use super::station::Station;

/// Dropping it drops the value and all of its copies.
pub(super) enum Handle {
    /// Any rank can make the value.
    Recipe(Key),
    Made {
        id: ValueId,
        /// The ranks that have it or have been sent it. The first made it.
        holders: Mutex<Vec<Rank>>,
        station: Arc<Station>,
    },
}

impl Handle {
    pub fn made(id: ValueId, rank: Rank, station: &Arc<Station>) -> Self {
        Handle::Made {
            id,
            holders: Mutex::new(vec![rank]),
            station: station.clone(),
        }
    }

    pub fn key(&self) -> Key {
        match *self {
            Handle::Recipe(key) => key,
            Handle::Made { id, .. } => Key::Made(id),
        }
    }

    /// Sees to it that `to` will have the value. No rank is sent it twice.
    pub fn bring(&self, to: Rank, kind: u32) {
        if let Handle::Made {
            id,
            holders,
            station,
        } = self
        {
            let mut holders = lock(holders);
            if !holders.contains(&to) {
                holders.push(to);
                station.tell(holders[0], Message::Forward { id: *id, kind, to });
            }
        }
    }

    /// Drops the copies of a value that a firing on `rank` took.
    pub fn spend(self, rank: Rank) {
        if let Handle::Made { holders, .. } = &self {
            lock(holders).retain(|&holder| holder != rank);
        }
    }
}

/// Each run makes a literal anew.
impl Clone for Handle {
    fn clone(&self) -> Self {
        match self {
            Handle::Recipe(key) => Handle::Recipe(*key),
            Handle::Made { .. } => unreachable!("only literals are cloned"),
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Handle::Made {
            id,
            holders,
            station,
        } = self
        {
            for &holder in lock(holders).iter() {
                station.tell(holder, Message::Free(*id));
            }
        }
    }
}
