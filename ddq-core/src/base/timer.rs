//! One thread that rings alarms for all runs. It exists only while there are some.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::base::sync::lock;

/// How long the thread waits for another alarm before it ends.
const LINGER: Duration = Duration::from_secs(1);

trait Ring: Send {
    fn is_wanted(&self) -> bool;
    fn ring(&self) -> Option<Duration>;
}

impl<T: Send + Sync, F: Fn(Arc<T>) -> Option<Duration> + Send> Ring for (std::sync::Weak<T>, F) {
    fn is_wanted(&self) -> bool {
        self.0.strong_count() > 0
    }

    fn ring(&self) -> Option<Duration> {
        self.1(self.0.upgrade()?)
    }
}

struct Alarms {
    due: Vec<(Instant, Box<dyn Ring>)>,
    /// When the thread will next look, if there is one.
    next_look: Option<Instant>,
}

static ALARMS: Mutex<Alarms> = Mutex::new(Alarms {
    due: Vec::new(),
    next_look: None,
});
static CHANGED: Condvar = Condvar::new();

/// Calls `ring` at `time` if `owner` still lives, and again after whatever time it returns.
pub(crate) fn set<T: Send + Sync + 'static>(
    time: Instant,
    owner: &Arc<T>,
    ring: impl Fn(Arc<T>) -> Option<Duration> + Send + 'static,
) -> std::io::Result<()> {
    #[cfg(ddq_loom)]
    if cfg!(ddq_loom) {
        return Ok(model::set(owner.clone(), ring));
    }
    let mut alarms = lock(&ALARMS);
    match alarms.next_look {
        None => drop(
            std::thread::Builder::new()
                .name("ddq-clock".into())
                .spawn(keep_time)?,
        ),
        Some(look) if look > time => CHANGED.notify_one(),
        Some(_) => {}
    }
    alarms.next_look = alarms.next_look.into_iter().chain([time]).min();
    alarms.due.retain(|(_, alarm)| alarm.is_wanted());
    alarms
        .due
        .push((time, Box::new((Arc::downgrade(owner), ring))));
    Ok(())
}

fn keep_time() {
    let mut alarms = lock(&ALARMS);
    let mut idle = false;
    loop {
        let now = Instant::now();
        if let Some(index) = alarms.due.iter().position(|(time, _)| *time <= now) {
            let (_, alarm) = alarms.due.swap_remove(index);
            drop(alarms);
            let again = alarm.ring();
            alarms = lock(&ALARMS);
            alarms.due.extend(again.map(|after| (now + after, alarm)));
            idle = false;
            continue;
        }
        let next = alarms.due.iter().map(|(time, _)| *time).min();
        if next.is_none() && std::mem::replace(&mut idle, true) {
            alarms.next_look = None;
            return;
        }
        let look = next.unwrap_or(now + LINGER);
        alarms.next_look = Some(look);
        alarms = CHANGED
            .wait_timeout(alarms, look - now)
            .unwrap_or_else(PoisonError::into_inner)
            .0;
    }
}

/// A model has no time, so its alarms never ring unless it asks for that.
#[cfg(ddq_loom)]
pub(crate) mod model {
    thread_local!(static RINGS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

    /// Has the next alarm ring up to this many times, at any moments, on a thread of loom's.
    pub fn ring_next_alarm(times: u32) {
        RINGS.set(times);
    }

    /// It keeps the owner alive, since loom would find nothing to reorder in an alarm that came too late.
    pub(super) fn set<T: Clone + 'static, R>(owner: T, ring: impl Fn(T) -> Option<R> + 'static) {
        if let times @ 1.. = RINGS.take() {
            loom::thread::spawn(move || (0..times).all(|_| ring(owner.clone()).is_some()));
        }
    }
}
