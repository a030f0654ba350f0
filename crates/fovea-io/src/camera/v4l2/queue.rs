//! The driver's queue of filled buffers, of which only the newest is wanted.

use std::io;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use v4l::Device;
use v4l::buffer::{Flags, Metadata, Type};
use v4l::device::Handle;
use v4l::io::mmap;
use v4l::io::traits::{CaptureStream, Stream};

use crate::camera::WAIT;

const BUFFERS: u32 = 4;
/// A timestamp older than this is on some other clock.
const MAX_AGE: Duration = Duration::from_secs(2);

pub(super) struct Buffer<'a> {
    pub bytes: &'a [u8],
    pub captured: Instant,
    pub damaged: bool,
    /// Whether a newer buffer is waiting.
    pub superseded: bool,
}

pub(super) trait Queue {
    /// How many buffers the driver can fill while we hold one. When all are full, it drops new frames.
    fn depth(&self) -> usize;
    /// Whether [`Self::take`] has a buffer or an error to give, within the time.
    fn wait(&mut self, time: Duration) -> io::Result<bool>;
    /// Gives back the buffer that was held, and holds the oldest full one.
    fn take(&mut self) -> io::Result<Buffer<'_>>;
}

/// Reads the newest buffer, or returns `None` if none comes within [`WAIT`].
///
/// A queue that was found full stopped taking frames at some unknown time, so even its last buffer is passed over.
pub(super) fn newest<T>(queue: &mut impl Queue, read: impl FnOnce(Buffer) -> T) -> io::Result<Option<T>> {
    let depth = queue.depth();
    if queue.wait(Duration::ZERO)? {
        for taken in 1..=depth {
            let buffer = queue.take()?;
            if !buffer.superseded && taken < depth {
                return Ok(Some(read(buffer)));
            }
        }
    }
    queue.wait(WAIT)?.then(|| queue.take().map(read)).transpose()
}

pub(super) struct MappedQueue {
    stream: ManuallyDrop<mmap::Stream<'static>>,
    handle: Arc<Handle>,
    depth: usize,
}

impl MappedQueue {
    pub fn start(device: &Device) -> io::Result<Self> {
        let mut stream = mmap::Stream::with_buffers(device, Type::VideoCapture, BUFFERS)?;
        stream.set_timeout(WAIT);
        // Left to itself, the stream starts inside its first read, which it cannot repeat after a time-out. It takes
        // buffer 0 to be the one that is held. The driver may have granted more or fewer than were asked for.
        let depth = (1..).take_while(|&index| CaptureStream::queue(&mut stream, index).is_ok()).count();
        let mut queue = Self { stream: ManuallyDrop::new(stream), handle: device.handle(), depth };
        queue.stream.start()?;
        Ok(queue)
    }
}

impl Queue for MappedQueue {
    fn depth(&self) -> usize {
        self.depth
    }

    fn wait(&mut self, time: Duration) -> io::Result<bool> {
        is_ready(&self.handle, time)
    }

    fn take(&mut self) -> io::Result<Buffer<'_>> {
        let (bytes, metadata) = CaptureStream::next(&mut *self.stream)?;
        Ok(Buffer {
            bytes: bytes.get(..metadata.bytesused as usize).unwrap_or(bytes),
            captured: captured(metadata, monotonic_clock(), Instant::now()),
            damaged: metadata.flags.contains(Flags::ERROR),
            superseded: is_ready(&self.handle, Duration::ZERO)?,
        })
    }
}

impl Drop for MappedQueue {
    /// The stream's own `drop` panics if the driver refuses to stop, unless the camera is gone. It is leaked then.
    fn drop(&mut self) {
        if self.stream.stop().err().is_none_or(|error| error.raw_os_error() == Some(libc::ENODEV)) {
            // SAFETY: the stream is not used again.
            unsafe { ManuallyDrop::drop(&mut self.stream) };
        }
    }
}

fn is_ready(handle: &Handle, time: Duration) -> io::Result<bool> {
    match handle.poll(libc::POLLIN, time.as_millis() as i32) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(false),
        events => Ok(events? > 0),
    }
}

fn monotonic_clock() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// The driver's timestamp, given the monotonic clock's reading at `now`; or `now`, if it is not on that clock.
pub(super) fn captured(metadata: &Metadata, clock: Duration, now: Instant) -> Instant {
    let monotonic = metadata.flags & Flags::TIMESTAMP_MASK == Flags::TIMESTAMP_MONOTONIC;
    let age = clock.checked_sub(metadata.timestamp.into()).filter(|age| monotonic && *age < MAX_AGE);
    age.and_then(|age| now.checked_sub(age)).unwrap_or(now)
}
