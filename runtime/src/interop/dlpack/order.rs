//! The protocol's stream ordering: the producer makes the consumer's stream wait.

use crate::array::Rows;
use crate::error::{Error, Result};
use crate::memory::{Access, Stream};

const UNORDERED: isize = -1;
const LEGACY: isize = 1;
const PER_THREAD: isize = 2;

/// The `stream` to pass to a producer's `__dlpack__`, so that `stream` waits for the tensor's
/// contents. It is `None` on the host backend.
pub fn stream_of(stream: &Stream) -> Option<isize> {
    let raw = (!stream.backend().info().is_host()).then(|| stream.raw() as isize);
    raw.map(|raw| if raw == 0 { LEGACY } else { raw })
}

/// How the consumer of an export waits for our earlier work on the array.
#[derive(Debug)]
pub struct Consumer(Wait);

#[derive(Debug)]
enum Wait {
    Host,
    Stream(Option<isize>),
}

impl Consumer {
    /// The export blocks until our earlier work on the array has ended, so the tensor is ready for any stream.
    pub fn blocking() -> Self {
        Self(Wait::Host)
    }

    /// The consumer's stream waits, and the host goes on. `stream` is the argument of `__dlpack__`:
    ///
    /// | `stream` | On a GPU | On the host backend |
    /// |---|---|---|
    /// | `None` | the legacy default stream waits | blocks |
    /// | -1 | only the array's own stream waits | blocks |
    /// | 1 | the legacy default stream waits | an error |
    /// | 2, the per-thread default stream | blocks | an error |
    /// | above 2 | that `CUstream` waits | an error |
    ///
    /// # Safety
    /// A `CUstream` lives until the export returns. With -1, the consumer orders its own work after the
    /// array's stream.
    pub unsafe fn on_stream(stream: Option<isize>) -> Self {
        Self(Wait::Stream(stream))
    }

    /// Puts what the consumer does from now on after every use that conflicts with `access`.
    pub(super) fn wait_for(self, rows: &Rows<'_>, access: Access) -> Result<()> {
        rows.stream.rule_out_panics()?;
        let backend = rows.stream.backend();
        let raw = match (self.0, backend.info().ordinal) {
            (Wait::Host, _) | (Wait::Stream(None | Some(UNORDERED)), None) => None,
            (Wait::Stream(Some(UNORDERED)), Some(_)) => return rows.hand_over(access),
            (Wait::Stream(Some(PER_THREAD)), Some(_)) => None,
            (Wait::Stream(None), Some(_)) => Some(LEGACY),
            (Wait::Stream(Some(raw @ LEGACY..)), Some(_)) => Some(raw),
            (Wait::Stream(Some(other)), ordinal) => {
                let allowed = if ordinal.is_some() { "-1, or 1 and above" } else { "-1 on the host backend" };
                return Err(Error::invalid(format!(
                    "the consumer's stream is {other}, but must be none or {allowed}"
                )));
            }
        };
        // We make no `Stream` of the consumer's: the device would keep that after the consumer destroyed its own.
        // SAFETY: `on_stream`'s caller keeps the stream alive for this call, and the queue ends with the call.
        let theirs =
            raw.map(|raw| unsafe { backend.foreign_queue(raw as usize, Box::new(())) }).transpose()?;
        rows.hand_over(access)?;
        let ready = rows.stream.signal()?;
        theirs.map_or_else(|| ready.wait(), |theirs| theirs.wait(&*ready))
    }
}
