//! What a closure that is written in place uses to reach its ports, whose types only inference knows.

use super::types::{Settles, Wire, Wires};
use crate::operator::signature::Signature;
use crate::typed::support::{self, ReadAs};
use crate::typed::{Body, Op};

/// Each is the function of its name in [`support`], with that function's contract.
impl<T> Wire<T> {
    #[inline(always)]
    pub unsafe fn take(self, ports: &[*mut u8], index: usize) -> T {
        // SAFETY: the contract is the same.
        unsafe { support::take(ports, index) }
    }

    #[inline(always)]
    pub unsafe fn borrow(self, ports: &[*mut u8], index: usize) -> &T
    where
        T: Sync,
    {
        // SAFETY: the contract is the same.
        unsafe { support::borrow(ports, index) }
    }

    #[inline(always)]
    pub unsafe fn read_as<'port, 'a, U: ?Sized, Hint: Settles<T, U>>(
        self,
        ports: &'port [*mut u8],
        index: usize,
        _: Hint,
    ) -> &'a U
    where
        T: ReadAs<U, Lease<'port>: 'a> + Sync,
    {
        // SAFETY: the contract is the same, and the lease outlives the borrow.
        unsafe { &*T::read(ports, index) }
    }

    #[inline(always)]
    pub unsafe fn put(self, ports: &[*mut u8], index: usize, value: T) {
        // SAFETY: the contract is the same.
        unsafe { support::put(ports, index, value) }
    }
}

/// # Safety
/// As for [`Op::new`], with the types of these stand-ins.
pub unsafe fn closure<I: Wires, O: Wires, K: Body>(
    signature: &'static Signature,
    _: (I, O),
    body: K,
) -> Op<I::List, O::List, K> {
    // SAFETY: the contract is the same.
    unsafe { Op::new(signature, body, &[], &[]) }
}
