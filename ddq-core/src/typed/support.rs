//! What generated kernels call. Each function does one row of the table on `Kernel`.

/// A lent slice, as a `View` port finds it behind a pointer whose low bit is set.
pub(crate) type Slice = (*const u8, usize);

/// The pointer of one port.
///
/// # Safety
/// There is such a port.
#[inline(always)]
pub unsafe fn port(ports: &[*mut u8], index: usize) -> *mut u8 {
    // SAFETY: the caller says so.
    unsafe { *ports.get_unchecked(index) }
}

/// # Safety
/// `port` is a `Take` input of type `T`, not yet read.
#[inline(always)]
pub unsafe fn take<T: Send + 'static>(port: *mut u8) -> T {
    // SAFETY: the caller says so.
    unsafe { port.cast::<T>().read() }
}

/// # Safety
/// `port` is a `Borrow` input of type `T` for the length of `'a`.
#[inline(always)]
pub unsafe fn borrow<'a, T: Sync + 'static>(port: *mut u8) -> &'a T {
    // SAFETY: the caller says so.
    unsafe { &*port.cast::<T>() }
}

/// # Safety
/// `port` is a `View` input of type `Vec<T>` for the length of `'a`.
#[inline(always)]
pub unsafe fn view<'a, T: Sync + 'static>(port: *mut u8) -> &'a [T] {
    // SAFETY: it is a lent slice of `T` if it is tagged, and otherwise the owner.
    unsafe { lent(port).unwrap_or_else(|| borrow::<Vec<T>>(port)) }
}

/// # Safety
/// `port` is a `View` input of type `String` for the length of `'a`.
#[inline(always)]
pub unsafe fn view_str<'a>(port: *mut u8) -> &'a str {
    // SAFETY: it is a lent `str` if it is tagged, and otherwise the owner.
    unsafe {
        match lent(port) {
            Some(bytes) => std::str::from_utf8_unchecked(bytes),
            None => borrow::<String>(port),
        }
    }
}

#[inline(always)]
unsafe fn lent<'a, T>(port: *mut u8) -> Option<&'a [T]> {
    // SAFETY: a tagged pointer is to the parts of a slice that outlives the run.
    (port.addr() & 1 == 1).then(|| unsafe {
        let (start, length) = port.sub(1).cast::<Slice>().read();
        std::slice::from_raw_parts(start.cast(), length)
    })
}

/// # Safety
/// `port` is a `Fresh` output of type `T`, and nothing borrows an input any more.
#[inline(always)]
pub unsafe fn put<T: Send + 'static>(port: *mut u8, value: T) {
    // SAFETY: the caller says so.
    unsafe { port.cast::<T>().write(value) }
}
