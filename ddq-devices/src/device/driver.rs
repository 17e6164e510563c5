//! What the shared layer needs of CUDA or OpenCL.

use std::ptr::NonNull;

use crate::runner::Sizes;

/// The driver's name and number for an error.
pub(crate) type Fault = String;

/// An argument of a launch.
pub(crate) enum Bound<'a, M> {
    /// The bytes of a scalar.
    Value(&'a [u8]),
    /// This many bytes of local memory.
    Local(usize),
    Buffer(M),
}

/// One device, with a queue each for uploads, computing and downloads. A queue keeps its order.
///
/// Uploads, clearing, copying and launches are *commands*, which return once they are enqueued. The
/// layer gives them one at a time. No size is 0.
pub(crate) trait Driver: Send + Sync + Sized + 'static {
    /// Its name in messages.
    const API: &str;

    /// Memory on the device, which is freed when it is dropped.
    type Memory: Send + Sync;
    /// Keeps pinned memory on the host allocated.
    type Pinned: Send + Sync;
    type Kernel: Send + Sync;
    type Event: Send + Sync;

    /// The bytes that buffers may take in all.
    fn capacity(&self) -> usize;

    /// Gives `None` if the device is full.
    fn allocate(&self, size: usize) -> Result<Option<Self::Memory>, Fault>;

    /// Host memory that is aligned for any element, and is valid until its owner is dropped.
    fn pin(&self, size: usize) -> Option<(NonNull<u8>, Self::Pinned)>;

    /// Starts once `after` has ended. The commands that are given later wait for it.
    ///
    /// # Safety
    /// `from` fits in `to`, and stays as it is until the command has ended.
    unsafe fn upload(
        &self,
        from: &[u8],
        to: &Self::Memory,
        after: Option<&Self::Event>,
    ) -> Result<(), Fault>;

    /// Writes zeros.
    ///
    /// # Safety
    /// `to` has `size` bytes.
    unsafe fn clear(&self, to: &Self::Memory, size: usize) -> Result<(), Fault>;

    /// # Safety
    /// Both have `size` bytes.
    unsafe fn copy(&self, from: &Self::Memory, to: &Self::Memory, size: usize)
    -> Result<(), Fault>;

    /// # Safety
    /// The arguments are of the kernel's parameters, and it has no undefined behaviour on them.
    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        arguments: &[Bound<&Self::Memory>],
        sizes: &Sizes,
    ) -> Result<(), Fault>;

    /// An event for the end of the commands since the last such event. There is at least one.
    fn mark(&self) -> Result<Self::Event, Fault>;

    /// Whether waiting would return at once.
    fn has_ended(&self, event: &Self::Event) -> bool;

    /// Waits, and fails if one of its commands did.
    fn wait(&self, event: &Self::Event) -> Result<(), Fault>;

    /// Starts once `after` has ended, and returns when `to` is written. Any thread may call it.
    ///
    /// # Safety
    /// `from` has as many bytes as `to`.
    unsafe fn download(
        &self,
        from: &Self::Memory,
        to: &mut [u8],
        after: Option<&Self::Event>,
    ) -> Result<(), Fault>;
}
