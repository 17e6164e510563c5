//! Room for fields that most operators and objects leave empty.

use std::ops::{Deref, DerefMut};

/// A `T` that takes one word until it is written. A large script has millions of these.
#[derive(Clone, Debug)]
pub(crate) struct Rare<T>(Option<Box<T>>);

/// A type with a value for when nothing is set.
pub(crate) trait Empty: Clone + 'static {
    const EMPTY: &'static Self;
}

impl<T> Default for Rare<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Empty> Deref for Rare<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().unwrap_or(T::EMPTY)
    }
}

impl<T: Empty> DerefMut for Rare<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.get_or_insert_with(|| Box::new(T::EMPTY.clone()))
    }
}

/// Lets `$owner` show the fields of its `settings` as its own.
macro_rules! with_settings {
    ($owner:ty, $settings:ident { $($field:ident: $empty:expr),* $(,)? }) => {
        impl $crate::flat::rare::Empty for $settings {
            const EMPTY: &'static Self = &$settings { $($field: $empty),* };
        }

        impl std::ops::Deref for $owner {
            type Target = $settings;

            fn deref(&self) -> &$settings {
                &self.settings
            }
        }

        impl std::ops::DerefMut for $owner {
            fn deref_mut(&mut self) -> &mut $settings {
                &mut self.settings
            }
        }
    };
}
pub(crate) use with_settings;
