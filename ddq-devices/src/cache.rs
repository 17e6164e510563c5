//! Shares a compiled file among the operators that use it, for as long as any does.

use std::sync::{Arc, Mutex, PoisonError, Weak};

pub(crate) struct Cache<K, V>(Mutex<Vec<(K, Weak<V>)>>);

impl<K: PartialEq, V> Cache<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn get_or_make<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|(_, value)| value.strong_count() > 0);
        let known = entries.iter().find(|(known, _)| *known == key);
        if let Some(value) = known.and_then(|(_, value)| value.upgrade()) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        entries.push((key, Arc::downgrade(&value)));
        Ok(value)
    }
}
