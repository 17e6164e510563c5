//! A pair of memory barriers of which the frequent one is free.
//!
//! Linux can make every running thread of a process execute a full barrier. Elsewhere, and in a
//! model, both sides execute an ordinary one.

use std::sync::LazyLock;
use std::sync::atomic::compiler_fence;

use crate::base::sync::modelled::atomic::{Ordering, fence};

/// Together, [`light`](Self::light) and [`heavy`](Self::heavy) act as two `SeqCst` fences.
#[derive(Clone, Copy)]
pub(crate) struct Barrier {
    asymmetric: bool,
}

impl Barrier {
    /// Without `contended`, nothing will ever call [`heavy`](Self::heavy).
    pub(crate) fn new(contended: bool) -> Self {
        static AVAILABLE: LazyLock<bool> = LazyLock::new(system::is_available);
        Self {
            asymmetric: !contended || *AVAILABLE,
        }
    }

    #[inline(always)]
    pub(crate) fn light(self) {
        if self.asymmetric {
            compiler_fence(Ordering::SeqCst);
        } else {
            fence(Ordering::SeqCst);
        }
    }

    /// Returns whether it took place.
    #[must_use]
    pub(crate) fn heavy(self) -> bool {
        fence(Ordering::SeqCst);
        !self.asymmetric || system::fence_all_threads()
    }
}

#[cfg(all(target_os = "linux", not(miri), not(ddq_loom)))]
mod system {
    use libc::{
        MEMBARRIER_CMD_PRIVATE_EXPEDITED as FENCE, MEMBARRIER_CMD_QUERY as QUERY,
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED as REGISTER,
    };

    fn membarrier(command: libc::c_int) -> libc::c_long {
        // SAFETY: the call takes three integers and touches no memory of ours.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
    }

    pub(crate) fn is_available() -> bool {
        let commands = membarrier(QUERY);
        commands > 0 && commands & libc::c_long::from(FENCE) != 0
    }

    /// Registering can take milliseconds, so it waits until the first fence is refused.
    pub(crate) fn fence_all_threads() -> bool {
        membarrier(FENCE) == 0 || (membarrier(REGISTER) == 0 && membarrier(FENCE) == 0)
    }
}

#[cfg(not(all(target_os = "linux", not(miri), not(ddq_loom))))]
mod system {
    pub(crate) fn is_available() -> bool {
        false
    }

    pub(crate) fn fence_all_threads() -> bool {
        false
    }
}
