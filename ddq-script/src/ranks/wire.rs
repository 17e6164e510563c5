//! Messages and bulk bytes over MPI, without waiting for the other side.
//!
//! MPI keeps the order of what one rank sends to another under one tag. Errors in MPI end the job.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::SimpleCommunicator;

use super::Traffic;
use super::message::{Message, Rank};

const MESSAGE: c_int = 0;
/// The rest of a message that is longer than the inbox.
const REST: c_int = 1;
const BULK: c_int = 2;

const INBOX: usize = 2048;

/// MPI counts bytes in an `int`, so more travel in pieces.
const PIECE: usize = 1 << 30;

/// One rank's end. A bulk transfer carries a `T`, which is given back when it is complete.
pub(super) struct Wire<T> {
    communicator: ffi::MPI_Comm,
    inbox: Vec<u8>,
    listening: Option<ffi::MPI_Request>,
    outbox: VecDeque<(Vec<ffi::MPI_Request>, Vec<u8>)>,
    spare: Vec<u8>,
    transfers: Vec<(Vec<ffi::MPI_Request>, T)>,
    pub traffic: Traffic,
}

// SAFETY: MPI was initialised for calls from any thread, and `&mut self` makes them one at a time.
unsafe impl<T: Send> Send for Wire<T> {}

fn pieces(length: usize) -> impl Iterator<Item = (usize, c_int)> {
    let starts = (0..length).step_by(PIECE);
    starts.map(move |start| (start, (length - start).min(PIECE) as c_int))
}

/// Whether a request is complete. It is then gone.
fn test(request: &mut ffi::MPI_Request) -> Option<ffi::MPI_Status> {
    let (mut done, mut status) = (0, MaybeUninit::zeroed());
    // SAFETY: the request is live, and a status is plain numbers.
    unsafe {
        ffi::MPI_Test(request, &mut done, status.as_mut_ptr());
        (done != 0).then(|| status.assume_init())
    }
}

fn are_complete(requests: &mut Vec<ffi::MPI_Request>) -> bool {
    requests.retain_mut(|request| test(request).is_none());
    requests.is_empty()
}

impl<T> Wire<T> {
    /// # Safety
    /// Nothing else uses `communicator` until [`close`](Self::close), which must be called, and it lives that long.
    pub unsafe fn new(communicator: &SimpleCommunicator) -> Self {
        Self {
            communicator: communicator.as_raw(),
            inbox: vec![0; INBOX],
            listening: None,
            outbox: VecDeque::new(),
            spare: Vec::new(),
            transfers: Vec::new(),
            traffic: Traffic::default(),
        }
    }

    /// # Safety
    /// The bytes stay as they are until the request is complete.
    unsafe fn start_send(&self, to: Rank, tag: c_int, bytes: &[u8]) -> ffi::MPI_Request {
        let (count, mut request) = (bytes.len() as c_int, MaybeUninit::uninit());
        // SAFETY: as the caller promises, and MPI fills the request.
        unsafe {
            ffi::MPI_Isend(
                bytes.as_ptr().cast(),
                count,
                ffi::RSMPI_UINT8_T,
                to as c_int,
                tag,
                self.communicator,
                request.as_mut_ptr(),
            );
            request.assume_init()
        }
    }

    /// # Safety
    /// `room` has `count` bytes, which nothing else uses until the request is complete.
    unsafe fn start_receive(
        &self,
        from: c_int,
        tag: c_int,
        room: *mut u8,
        count: c_int,
    ) -> ffi::MPI_Request {
        let mut request = MaybeUninit::uninit();
        // SAFETY: as the caller promises, and MPI fills the request.
        unsafe {
            ffi::MPI_Irecv(
                room.cast(),
                count,
                ffi::RSMPI_UINT8_T,
                from,
                tag,
                self.communicator,
                request.as_mut_ptr(),
            );
            request.assume_init()
        }
    }

    /// A message is its length and then its fields.
    pub fn send(&mut self, to: Rank, message: &Message) {
        let mut bytes = std::mem::take(&mut self.spare);
        bytes.clear();
        bytes.extend([0; size_of::<u64>()]);
        let mut bytes = postcard::to_extend(message, bytes).expect("a message can be encoded");
        let length = bytes.len() as u64;
        bytes[..size_of::<u64>()].copy_from_slice(&length.to_le_bytes());
        self.traffic.messages += 1;
        self.traffic.bytes += length;

        let (head, rest) = bytes.split_at(bytes.len().min(INBOX));
        // SAFETY: the outbox keeps the bytes until all requests are complete.
        let mut first = unsafe { self.start_send(to, MESSAGE, head) };
        let mut requests = Vec::new();
        for piece in rest.chunks(PIECE) {
            // SAFETY: as above.
            requests.push(unsafe { self.start_send(to, REST, piece) });
        }
        if test(&mut first).is_none() {
            requests.push(first);
        }
        match requests.is_empty() {
            true => self.spare = bytes,
            false => self.outbox.push_back((requests, bytes)),
        }
    }

    /// The next message, if one has come.
    pub fn receive(&mut self) -> Option<(Rank, Message)> {
        while (self.outbox.front_mut()).is_some_and(|(requests, _)| are_complete(requests)) {
            self.outbox.pop_front();
        }
        if self.listening.is_none() {
            let room = self.inbox.as_mut_ptr();
            // SAFETY: the inbox is left alone while `listening` is set.
            self.listening = Some(unsafe {
                self.start_receive(ffi::RSMPI_ANY_SOURCE, MESSAGE, room, INBOX as c_int)
            });
        }
        let from = test(self.listening.as_mut()?)?.MPI_SOURCE;
        self.listening = None;

        let length = u64::from_le_bytes(*self.inbox.first_chunk()?) as usize;
        self.inbox.resize(length.max(INBOX), 0);
        for (start, count) in pieces(length.saturating_sub(INBOX)) {
            let room = self.inbox[INBOX + start..].as_mut_ptr();
            // SAFETY: the inbox has grown to hold it, and the wait follows. The send has begun.
            let mut request = unsafe { self.start_receive(from, REST, room, count) };
            while test(&mut request).is_none() {}
        }
        let message = postcard::from_bytes(&self.inbox[size_of::<u64>()..length]);
        Some((from as Rank, message.expect("ranks agree on their program")))
    }

    /// # Safety
    /// `cargo` keeps the bytes alive and unchanged.
    pub unsafe fn send_bulk(&mut self, to: Rank, bytes: *const [u8], cargo: T) {
        self.traffic.bytes += bytes.len() as u64;
        // SAFETY: the cargo is kept until all requests are complete.
        let requests = unsafe {
            let pieces = (*bytes).chunks(PIECE);
            (pieces.map(|piece| self.start_send(to, BULK, piece))).collect()
        };
        self.transfers.push((requests, cargo));
    }

    /// Receives the next bulk that `from` sends.
    ///
    /// # Safety
    /// `cargo` owns `length` bytes at `room`.
    pub unsafe fn receive_bulk(&mut self, from: Rank, room: *mut u8, length: usize, cargo: T) {
        // SAFETY: the cargo is kept until all requests are complete.
        let requests = pieces(length).map(|(start, count)| unsafe {
            self.start_receive(from as c_int, BULK, room.add(start), count)
        });
        self.transfers.push((requests.collect(), cargo));
    }

    /// The cargo of a transfer that is complete.
    pub fn completed(&mut self) -> Option<T> {
        let at = (self.transfers.iter_mut()).position(|(requests, _)| are_complete(requests))?;
        Some(self.transfers.swap_remove(at).1)
    }

    pub fn has_transfers(&self) -> bool {
        !self.transfers.is_empty()
    }

    /// Whether something moves only while it is polled.
    pub fn is_busy(&self) -> bool {
        self.has_transfers() || !self.outbox.is_empty()
    }

    /// Waits until all that was sent has left, and stops listening. No more messages may come.
    pub fn close(&mut self) {
        while self.is_busy() {
            (self.outbox).retain_mut(|(requests, _)| !are_complete(requests));
            self.completed();
        }
        if let Some(mut request) = self.listening.take() {
            // SAFETY: the request is live.
            unsafe { ffi::MPI_Cancel(&mut request) };
            while test(&mut request).is_none() {}
        }
    }
}
