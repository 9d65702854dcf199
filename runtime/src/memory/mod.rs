//! Devices, streams and allocations: who may touch which bytes when, and how many there may be.
//!
//! Every piece of work is a [`Command`] over [`Span`]s, and goes through [`Stream::submit`]. That
//! alone keeps safe code from racing; borrows only make the order of results predictable.

mod allocation;
mod board;
mod budget;
mod code;
mod command;
mod device;
mod event;
mod mailbox;
mod panics;
mod parameters;
mod pinned;
mod retire;
mod span;
mod staging;
mod stream;
#[cfg(test)]
mod tests;
mod timeline;
mod tracker;

pub(crate) use allocation::Allocation;
pub(crate) use budget::Evictable;
pub use budget::MemoryStats;
pub(crate) use code::{LoadedCode, LoadedKernel, LoadedPlan};
pub(crate) use command::{Command, Pitched};
pub use device::Device;
pub(crate) use device::DeviceId;
pub use event::{Event, EventFuture};
pub(crate) use panics::{PANIC_NUMBERS, PANIC_RECORDS};
pub(crate) use parameters::Parameters;
pub(crate) use pinned::PinnedBytes;
use retire::Tracked;
pub(crate) use span::Span;
pub(crate) use staging::{BUFFER_BYTES, Buffer};
pub use stream::Stream;
pub(crate) use tracker::Access;
use tracker::Tracker;
