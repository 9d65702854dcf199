//! Devices, streams and allocations: who may touch which bytes when, and how many bytes may be allocated.
//!
//! Every piece of work is a [`Command`] over [`Span`]s, and goes through [`Stream::submit`]. That
//! alone keeps safe code from racing; borrows only make the order of results predictable.
//!
//! # The order of locks
//!
//! A thread takes these only from the top down, and may skip any.
//!
//! | Lock | Held while |
//! |---|---|
//! | An entry of a cache or table that is being made | It is compiled, planned or uploaded |
//! | A module's constants; the panic log's state; a stream's board; a `PinnedVec`'s downloads | A command that needs it is submitted |
//! | A memory table's entries | An entry is evicted, and so freed |
//! | Trackers, in the order of their addresses | A command is ordered, queued and noted |
//! | The budget's counts; a staging pool; the device's list of timelines | A timeline is asked how far it has come |
//! | A timeline's marks | A signal is recorded |
//! | A timeline's recorder | Held work is added to or flushed |
//! | The list of retired objects; an event's waiters; the deferred error; the backend's own locks | No other lock is taken |

mod allocation;
mod board;
mod budget;
mod cache;
mod code;
mod command;
mod device;
mod event;
mod graph;
mod mailbox;
mod pageable;
mod panics;
mod parameters;
mod pinned;
mod retire;
mod span;
mod staging;
mod states;
mod stream;
#[cfg(test)]
mod tests;
mod timeline;
mod tracker;

pub(crate) use allocation::{Allocation, SharedSpan};
pub use budget::MemoryStats;
pub(crate) use budget::{Evictable, SWEEP_STEP};
pub(crate) use cache::Cache;
pub(crate) use code::{LoadedCode, LoadedKernel, LoadedPlan};
pub(crate) use command::{Command, Pitched};
pub use device::Device;
pub(crate) use device::DeviceId;
pub use event::{Event, EventFuture};
pub use graph::GraphStats;
pub(crate) use graph::{MOVER_NAME, MOVER_SOURCE, Recorder, Recording, without_holding};
pub(crate) use panics::{CHANNEL_WORDS, PANIC_NUMBERS, PanicLog, panics_source};
pub(crate) use parameters::{Parameters, Reach};
pub(crate) use pinned::PinnedBytes;
use retire::Tracked;
pub(crate) use span::Span;
pub(crate) use staging::{BUFFER_BYTES, Buffer};
pub use stream::Stream;
pub(crate) use timeline::Point;
pub(crate) use tracker::Access;
use tracker::Tracker;
