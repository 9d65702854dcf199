//! One block of device memory.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::device::Shared;
use super::span::Memory;
use super::timeline::{Point, Timeline};
use super::{Access, Device, Span, Stream, Tracker};
use crate::backend::{Texture, TextureFormat};
use crate::error::{Error, Result};

type TextureKey = (u64, usize, TextureFormat);

pub(crate) struct Allocation {
    address: u64,
    bytes: usize,
    tracker: Tracker,
    /// Kept for later launches. There is a texture for each column that has been read as one.
    textures: Mutex<Vec<(TextureKey, Box<dyn Texture>)>>,
    /// What keeps another library's memory alive. Without an owner, the memory is ours to free.
    owner: Option<Arc<dyn Send + Sync>>,
    device: Device,
}

impl Allocation {
    /// Its contents are arbitrary. Zero bytes take no memory.
    pub(crate) fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        stream.backend().status()?;
        let address = if bytes == 0 { 0 } else { stream.shared.allocate(&stream.timeline, bytes)? };
        Ok(Self::over(stream, address, bytes, None))
    }

    /// # Safety
    /// The device may read and write the bytes for as long as `owner` lives, and others touch them
    /// only in order with the uses that are submitted here.
    pub(crate) unsafe fn foreign(
        stream: &Stream,
        address: u64,
        bytes: usize,
        owner: Arc<dyn Send + Sync>,
    ) -> Self {
        Self::over(stream, address, bytes, Some(owner))
    }

    /// All the work queued on `stream` so far counts as the allocation's first write, so every use
    /// comes after that work.
    fn over(stream: &Stream, address: u64, bytes: usize, owner: Option<Arc<dyn Send + Sync>>) -> Self {
        let mut tracker = Tracker::new(stream);
        tracker.history.get_mut().note(&stream.timeline, stream.timeline.advance(), Access::Write);
        Self { address, bytes, tracker, textures: Mutex::default(), owner, device: stream.device() }
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        // SAFETY: the bytes are freed, or their owner dropped, only after the tracker's uses.
        unsafe { Span::new(&self.tracker, self.address, self.bytes, Memory::Device) }
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// The texel at which `part` of `column` starts, in the column's [`texture`](Self::texture).
    pub(crate) fn first_texel(&self, column: Span<'_>, part: Span<'_>, format: TextureFormat) -> usize {
        (part.address - self.texture_base(column)) as usize / format.size()
    }

    /// A texture starts at an aligned address, so that it serves every view, wherever that starts.
    fn texture_base(&self, column: Span<'_>) -> u64 {
        column.address & !(self.device.backend().info().alignment as u64 - 1)
    }

    /// The handle of a texture of at most `max_texels` over `column` of this allocation. The texture lives as
    /// long as the work on this allocation.
    pub(crate) fn texture(&self, column: Span<'_>, format: TextureFormat, max_texels: usize) -> Result<u64> {
        let base = self.texture_base(column);
        let texels = max_texels.min((column.end() - base) as usize / format.size());
        let key = (base, texels, format);
        let mut textures = self.textures.lock();
        if let Some((_, texture)) = textures.iter().find(|(known, _)| *known == key) {
            return Ok(texture.handle());
        }
        self.device.shared.bound_backlog();
        let texture = self.device.backend().texture(base, texels, format)?;
        let handle = texture.handle();
        textures.push((key, texture));
        Ok(handle)
    }

    /// Blocks until the work that other libraries have queued can touch this memory no more. If that is not
    /// certain, this returns false, and the error comes out of a later `synchronize`.
    pub(crate) fn wait_for_foreign_work(&self) -> bool {
        let backend = self.device.backend();
        let waited =
            backend.wait_for_other_libraries().map_err(|error| self.device.shared.defer_error(error));
        // A fault has stopped all work.
        waited.is_ok() || backend.status().is_err()
    }

    /// Like dropping the allocation, but returns the error. The memory is released either way.
    pub(crate) fn free(mut self) -> Result<()> {
        self.release()
    }

    fn release(&mut self) -> Result<()> {
        let shared = &self.device.shared;
        let bytes = mem::take(&mut self.bytes);
        let uses = self.tracker.take();
        let drain = || uses.iter().for_each(|point| point.timeline.drain());
        let textures = mem::take(self.textures.get_mut());
        if !textures.is_empty() {
            shared.retired.add(uses.clone(), Box::new(textures), 0);
        }
        // A foreign owner is dropped after a wait, and not retired: it may hold this very device,
        // which would then own itself.
        if let Some(_owner) = self.owner.take() {
            return uses.iter().try_for_each(Point::wait).inspect_err(|_| drain());
        }
        if bytes == 0 {
            return Ok(());
        }

        // The unfinished uses are listed only once, since other threads may mark a use as finished at any moment.
        let unfinished: SmallVec<[_; 2]> = uses.iter().filter(|point| !point.is_known_finished()).collect();
        let last_user =
            unfinished.first().copied().or(uses.first()).map_or(&shared.default, |point| &point.timeline);
        // A free that must wait for several streams goes on a stream of its own, so that it stalls none of them.
        let joined = match unfinished.len() {
            0 | 1 => Ok(last_user),
            _ => shared.joining_timeline().and_then(|timeline| {
                unfinished.iter().try_for_each(|point| timeline.wait_for(point)).map(|()| timeline)
            }),
        };
        if joined.is_err() {
            drain();
        }
        let timeline = *joined.as_ref().unwrap_or(&last_user);
        // SAFETY: the memory is ours, and every use has ended or comes before this on `timeline`.
        let freed = unsafe { timeline.free(self.address, bytes) };
        shared.budget.release(timeline, bytes);
        joined.and(freed)
    }
}

/// A [`Span`] of an allocation that keeps the allocation alive.
pub(crate) struct SharedSpan {
    allocation: Arc<Allocation>,
    address: u64,
    bytes: usize,
}

impl SharedSpan {
    /// # Panics
    /// If the bytes are not all inside the allocation.
    #[inline]
    pub(crate) fn new(allocation: Arc<Allocation>, offset: usize, bytes: usize) -> Self {
        let address = allocation.span().part(offset, bytes).address;
        Self { allocation, address, bytes }
    }

    #[inline]
    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        // SAFETY: `new` has checked that the bytes are a part of the allocation's own span.
        unsafe { Span::new(&self.allocation.tracker, self.address, self.bytes, Memory::Device) }
    }

    /// Frees the allocation, if nothing else shares it.
    pub(crate) fn free(self) -> Result<()> {
        Arc::into_inner(self.allocation).map_or(Ok(()), Allocation::free)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Err(error) = self.release() {
            self.device.shared.defer_error(error);
        }
    }
}

impl Shared {
    /// Takes `bytes` within the limit. If that fails it trims the pool and evicts, for as long as either can help.
    fn allocate(&self, timeline: &Timeline, bytes: usize) -> Result<u64> {
        let mut trimmed = false;
        loop {
            let within_limit = self.budget.reserve(bytes)?;
            if within_limit {
                let address = timeline.allocate(bytes);
                self.budget.end_reservation(bytes, matches!(address, Ok(Some(_))));
                if let Some(address) = address? {
                    return Ok(address);
                }
            }

            let limit = self.budget.counts.lock().limit.unwrap_or(usize::MAX);
            let allowed = self.backend.info().total_memory.min(limit);
            let could_fit = bytes <= allowed;
            if could_fit && within_limit && !trimmed {
                self.synchronize()?;
                self.backend.trim()?;
                trimmed = true;
            } else if could_fit && self.budget.make_room(bytes, limit.min(self.backend.reachable_bytes()?)) {
                trimmed = false;
            } else {
                let counts = self.budget.counts.lock();
                // Another thread may have made room meanwhile.
                if within_limit || !counts.has_room_for(bytes) {
                    return Err(Error::OutOfMemory {
                        requested: bytes,
                        in_use: counts.live + counts.requested,
                        allowed,
                    });
                }
            }
        }
    }
}
