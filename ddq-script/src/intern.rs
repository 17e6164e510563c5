//! Static copies of what is made at load time. Equal values share one, so a program that loads a
//! script again and again does not grow.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

pub(crate) fn one<T: Eq + Hash + Sync + 'static>(value: T) -> &'static T {
    static SETS: Mutex<BTreeMap<TypeId, Box<dyn Any + Send>>> = Mutex::new(BTreeMap::new());

    let mut sets = SETS.lock().unwrap_or_else(PoisonError::into_inner);
    let set: &mut HashSet<&'static T> = sets
        .entry(TypeId::of::<T>())
        .or_insert_with(|| Box::new(HashSet::<&'static T>::new()))
        .downcast_mut()
        .expect("each set is filed under its own type");
    set.get(&value).copied().unwrap_or_else(|| {
        let value = &*Box::leak(Box::new(value));
        set.insert(value);
        value
    })
}

pub(crate) fn slice<T: Eq + Hash + Sync + 'static>(values: Vec<T>) -> &'static [T] {
    one(values)
}

pub(crate) fn text(text: &str) -> &'static str {
    one(text.to_owned())
}
