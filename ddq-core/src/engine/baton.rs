//! The right to apply the rules to one frame. Nobody ever waits for it.

use crate::base::sync::modelled::atomic::{AtomicBool, Ordering};
use crate::base::sync::modelled::{Mutex, lock};

/// A state `S` that one thread at a time holds, and mail `M` for whoever does.
pub(super) struct Baton<S, M> {
    desk: Mutex<Desk<S, M>>,
    has_mail: AtomicBool,
}

/// While the state is here, there is no mail.
struct Desk<S, M> {
    state: Option<S>,
    mail: Vec<M>,
}

impl<S, M> Baton<S, M> {
    /// A baton that its maker holds.
    pub(super) fn held() -> Self {
        Self {
            desk: Mutex::new(Desk {
                state: None,
                mail: Vec::new(),
            }),
            has_mail: AtomicBool::new(false),
        }
    }

    /// Leaves mail for the holder. If there is none, the caller becomes it and keeps the mail.
    pub(super) fn post(&self, mail: M) -> Option<(S, M)> {
        let mut desk = lock(&self.desk);
        match desk.state.take() {
            Some(state) => Some((state, mail)),
            None => {
                desk.mail.push(mail);
                self.has_mail.store(true, Ordering::Relaxed);
                None
            }
        }
    }

    /// A hint: only [`release`](Self::release) is sure.
    #[inline]
    pub(super) fn has_mail(&self) -> bool {
        self.has_mail.load(Ordering::Relaxed)
    }

    /// For the holder: moves the mail to `into`.
    pub(super) fn collect(&self, into: &mut Vec<M>) {
        let mut desk = lock(&self.desk);
        self.has_mail.store(false, Ordering::Relaxed);
        into.append(&mut desk.mail);
    }

    /// Puts the state down, unless there is mail: then the caller still holds it.
    pub(super) fn release(&self, state: S) -> Option<S> {
        let mut desk = lock(&self.desk);
        if !desk.mail.is_empty() {
            return Some(state);
        }
        desk.state = Some(state);
        None
    }
}
