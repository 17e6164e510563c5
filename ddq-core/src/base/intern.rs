//! Values that live for ever, one for each that differs, so that making many graphs leaks no more than making one.

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Mutex;

use crate::base::sync::lock;

/// The one value that equals `value`.
pub fn one<T: Eq + Hash + Send + Sync + 'static>(value: T) -> &'static T {
    static KNOWN: Mutex<BTreeMap<u64, Vec<&(dyn Any + Send + Sync)>>> = Mutex::new(BTreeMap::new());
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&value);
    let mut known = lock(&KNOWN);
    let bucket = known.entry(hash).or_default();
    let mut same_type = bucket.iter().filter_map(|&it| it.downcast_ref::<T>());
    same_type.find(|it| **it == value).unwrap_or_else(|| {
        let new = &*Box::leak(Box::new(value));
        bucket.push(new);
        new
    })
}
