//! Bytes between ranks. Sending never waits for the other side.
//!
//! A message is a header and a body. A short body follows its header in one MPI message, and a long
//! one comes apart, right after it. A short value needs no header if its tag can name its channel.
//! MPI keeps the order of what one rank sends to another.

use std::ffi::c_int;
use std::ops::Range;

use ddq_core::raw::large_list;
use mpi_sys as ffi;

use crate::job::{Job, PIECE, Rank, Request, checked};
use crate::message::ChannelId;

const HEAD: c_int = 0;
const BODY: c_int = 1;
/// The tags that name channels. MPI need not allow higher ones.
const CHANNELS: Range<c_int> = 2..1 << 15;

/// A header is a message's address and the length of its body.
const HEADER: usize = size_of::<[u64; 2]>();
/// The longest body that follows its header.
pub(crate) const SHORT: usize = 8192;

/// What a message is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Address {
    /// A value, or a chunk of them, on this channel.
    Value(ChannelId),
    Chunk(ChannelId),
    /// A [`Message`](crate::message::Message).
    Message,
    /// What a rank has recorded.
    Excerpt,
}

impl Address {
    fn to_bits(self) -> u64 {
        match self {
            Self::Value(id) => u64::from(id) << 2,
            Self::Chunk(id) => u64::from(id) << 2 | 1,
            Self::Message => 2,
            Self::Excerpt => 3,
        }
    }

    fn from_bits(bits: u64) -> Self {
        match bits & 3 {
            0 => Self::Value((bits >> 2) as ChannelId),
            1 => Self::Chunk((bits >> 2) as ChannelId),
            2 => Self::Message,
            _ => Self::Excerpt,
        }
    }
}

/// A message whose body must be read before the next is received.
#[derive(Clone, Copy)]
pub(crate) struct Envelope {
    pub from: Rank,
    pub address: Address,
    pub length: usize,
    /// Where a short body starts in the inbox.
    start: usize,
}

/// Bytes that are leaving.
#[derive(Default)]
pub(crate) struct Transfer(Vec<Request>);

impl Transfer {
    pub fn is_complete(&mut self) -> bool {
        self.0.retain_mut(|request| request.test().is_none());
        self.0.is_empty()
    }
}

/// One rank's end.
pub(crate) struct Wire {
    communicator: ffi::MPI_Comm,
    inbox: Vec<u8>,
    listening: Option<Request>,
    outbox: Vec<(Transfer, Vec<u8>)>,
    spare: Vec<u8>,
    pub sent: u64,
    pub received: u64,
}

// SAFETY: MPI was started for calls from any thread.
unsafe impl Send for Wire {}

impl Wire {
    /// # Safety
    /// Nothing else sends or receives in `job` until [`close`](Self::close), which must be called
    /// if this has. Afterwards it is not used.
    pub unsafe fn new(job: &Job) -> Self {
        Self {
            communicator: job.communicator,
            inbox: vec![0; HEADER + SHORT],
            listening: None,
            outbox: Vec::new(),
            spare: Vec::new(),
            sent: 0,
            received: 0,
        }
    }

    /// # Safety
    /// The bytes stay as they are until the request is complete.
    unsafe fn begin_send(&self, to: Rank, tag: c_int, bytes: &[u8]) -> Request {
        let (start, count, to) = (bytes.as_ptr().cast(), bytes.len() as c_int, to as c_int);
        // SAFETY: as the caller promises.
        unsafe {
            let (ty, ranks) = (ffi::RSMPI_UINT8_T, self.communicator);
            Request::begin(|it| checked!(MPI_Isend(start, count, ty, to, tag, ranks, it)))
        }
    }

    /// # Safety
    /// Nothing else uses `room` until the request is complete.
    unsafe fn begin_receive(&self, from: c_int, tag: c_int, room: *mut [u8]) -> Request {
        let (start, count) = (room.cast(), room.len() as c_int);
        // SAFETY: as the caller promises.
        unsafe {
            let (ty, ranks) = (ffi::RSMPI_UINT8_T, self.communicator);
            Request::begin(|it| checked!(MPI_Irecv(start, count, ty, from, tag, ranks, it)))
        }
    }

    /// Sends a long body from where it lies.
    ///
    /// # Safety
    /// `body` stays as it is until the transfer is complete.
    pub unsafe fn lend(&mut self, to: Rank, address: Address, body: &[u8]) -> Transfer {
        self.sent += 1;
        let (short, long) = body.split_at(if body.len() > SHORT { 0 } else { body.len() });
        let mut head = std::mem::take(&mut self.spare);
        head.clear();
        let tag = match address {
            Address::Value(id) if long.is_empty() && (id as usize) < CHANNELS.len() => {
                CHANNELS.start + id as c_int
            }
            _ => {
                head.extend_from_slice(bytemuck::bytes_of(&[address.to_bits(), body.len() as u64]));
                HEAD
            }
        };
        head.extend_from_slice(short);
        // SAFETY: the outbox keeps the head until it has left.
        let mut request = unsafe { self.begin_send(to, tag, &head) };
        match request.test() {
            Some(_) => self.spare = head,
            None => self.outbox.push((Transfer(vec![request]), head)),
        }
        // SAFETY: as the caller promises.
        let begin = |piece| unsafe { self.begin_send(to, BODY, piece) };
        Transfer(long.chunks(PIECE).map(begin).collect())
    }

    pub fn send(&mut self, to: Rank, address: Address, body: Vec<u8>) {
        // SAFETY: the outbox keeps the body until it has left.
        let mut transfer = unsafe { self.lend(to, address, &body) };
        if !transfer.is_complete() {
            self.outbox.push((transfer, body));
        }
    }

    /// The next message, if one has come.
    #[inline]
    pub fn receive(&mut self) -> Option<Envelope> {
        if self.is_busy() {
            (self.outbox).retain_mut(|(transfer, _)| !transfer.is_complete());
        }
        if self.listening.is_none() {
            let room = &raw mut self.inbox[..];
            // SAFETY: the inbox is left alone while `listening` is set.
            let request =
                unsafe { self.begin_receive(ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG, room) };
            self.listening = Some(request);
        }
        let status = self.listening.as_mut()?.test()?;
        self.listening = None;
        self.received += 1;
        let (address, length, start) = if status.MPI_TAG == HEAD {
            let [address, length]: [u64; 2] = bytemuck::pod_read_unaligned(&self.inbox[..HEADER]);
            (Address::from_bits(address), length as usize, HEADER)
        } else {
            let (id, mut length) = ((status.MPI_TAG - CHANNELS.start) as ChannelId, 0);
            // SAFETY: it is the status of a receive of bytes.
            unsafe { checked!(MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut length)) };
            (Address::Value(id), length as usize, 0)
        };
        Some(Envelope {
            from: status.MPI_SOURCE as Rank,
            address,
            length,
            start,
        })
    }

    pub fn read(&mut self, envelope: Envelope) -> Vec<u8> {
        let mut body = large_list(envelope.length);
        // SAFETY: the capacity is room for the body, which then fills it.
        unsafe {
            self.read_into(envelope, body.as_mut_ptr());
            body.set_len(envelope.length);
        }
        body
    }

    /// Waits for a long body, which set out together with its header.
    ///
    /// # Safety
    /// `room` has the envelope's length.
    pub unsafe fn read_into(&mut self, envelope: Envelope, room: *mut u8) {
        let Envelope {
            from,
            length,
            start,
            ..
        } = envelope;
        // SAFETY: as the caller promises, and each piece has arrived before this returns.
        unsafe {
            if length <= SHORT {
                return room.copy_from_nonoverlapping(self.inbox[start..].as_ptr(), length);
            }
            for start in (0..length).step_by(PIECE) {
                let count = PIECE.min(length - start);
                let piece = std::ptr::slice_from_raw_parts_mut(room.add(start), count);
                (self.begin_receive(from as c_int, BODY, piece)).wait(true, || {});
            }
        }
    }

    /// Whether something moves only while it is polled.
    pub fn is_busy(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Stops listening. All that any rank has sent must have been received.
    pub fn close(&mut self) {
        for (transfer, _bytes) in self.outbox.drain(..) {
            (transfer.0.into_iter()).for_each(|request| request.wait(true, || {}));
        }
        self.listening.take().into_iter().for_each(Request::cancel);
    }
}
