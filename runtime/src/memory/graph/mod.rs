//! What a [`Graph`](crate::Graph) does to a stream: it holds launches back, and queues them together.
//!
//! Held work counts as queued everywhere above the timeline, so it is ordered like any other work. The
//! timeline flushes held work before anything else reaches the queue or looks at the queue.

mod batch;
mod mover;
mod recorder;
mod replay;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use mover::{MOVER_NAME, MOVER_SOURCE};
pub(crate) use recorder::Recorder;
pub use replay::GraphStats;

use super::{Access, Stream};
use crate::error::Result;

thread_local! {
    /// How many calls of `without_holding` this thread is in.
    static PAUSES: Cell<usize> = const { Cell::new(0) };
}

/// Calls `work`, whose commands reach their queues at once even inside a graph.
pub(crate) fn without_holding<R>(work: impl FnOnce() -> R) -> R {
    struct Resume;
    impl Drop for Resume {
        fn drop(&mut self) {
            PAUSES.set(PAUSES.get() - 1);
        }
    }
    PAUSES.set(PAUSES.get() + 1);
    let _resume = Resume;
    work()
}

/// The time during which a stream has a recorder. It ends with a flush, even if the thread unwinds.
pub(crate) struct Recording<'a> {
    stream: &'a Stream,
    /// Where the recorder goes back to. This is `None` while the stream has the recorder.
    home: &'a mut Option<Box<Recorder>>,
}

impl<'a> Recording<'a> {
    /// Lends the recorder in `home` to `stream`, unless the stream has a recorder already or is another library's.
    pub(crate) fn start(stream: &'a Stream, home: &'a mut Option<Box<Recorder>>) -> Self {
        stream.timeline.start_recording(home);
        Self { stream, home }
    }

    /// Queues what is held. It fails if any held work could not be queued, now or earlier.
    pub(crate) fn end(&mut self) -> Result<()> {
        if self.home.is_some() {
            return Ok(());
        }
        let timeline = &self.stream.timeline;
        *self.home = timeline.end_recording();
        let Some(recorder) = self.home else { return Ok(()) };
        let outcome = recorder.take_failure();
        let step = timeline.advance();
        // No command names the mover, so its launches are noted here, to keep its code loaded.
        if let Some(mover) = recorder.mover() {
            let mut history = mover.code.0.tracker().history.lock();
            let ordered = history.order(timeline, Access::Read);
            history.note(timeline, step, Access::Read);
            ordered?;
        }
        outcome?;
        if self.stream.shared.has_other_streams.load(Relaxed) {
            timeline.mark(step)?;
        }
        Ok(())
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.stream.shared.defer_error(error);
        }
    }
}
