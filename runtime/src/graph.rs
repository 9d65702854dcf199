//! Runs a whole time step as one launch. The recording is in `memory/graph`.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::loader::RawKernel;
use crate::memory::{GraphStats, LoadedKernel, MOVER_NAME, MOVER_SOURCE, Recorder, Recording, Stream};

/// Makes a loop of small kernels faster, by queueing each step's work as one CUDA graph.
///
/// It changes no result, only the time. [`run`](Self::run) calls its closure every time, so values may
/// change, buffers may be swapped and steps may branch. It keeps no array alive.
///
/// ```
/// use device_elt::{Device, DeviceArray, Graph, device};
///
/// let device = Device::new()?;
/// let mut heights = DeviceArray::from_slice(&device, &[0.0f32, 8.0])?;
/// let mut speeds = DeviceArray::<f32>::zeroed(&device, 2)?;
/// let mut graph = Graph::new(&device);
/// for step in 0..4 {
///     let push = step as f32;
///     graph.run(|| {
///         speeds.iter_mut().for_each(device!(|speed| *speed += push))?;
///         heights.iter_mut().zip(speeds.iter()).for_each(device!(|(height, speed)| *height += *speed))
///     })?;
/// }
/// assert_eq!(heights.to_vec()?, [10.0, 18.0]);
/// assert_eq!((graph.stats().rebuilt, graph.stats().updated), (1, 2));
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct Graph {
    /// `None` while the recorder is lent to the stream, during a run.
    recorder: Option<Box<Recorder>>,
    stream: Stream,
}

impl Graph {
    /// A graph for the work on `stream`, which may be a [`Device`](crate::Device).
    pub fn new(stream: &Stream) -> Self {
        Self { recorder: Some(Box::new(Recorder::new(stream))), stream: stream.clone() }
    }

    /// Calls `step`, and gives its result. The kernels, copies and fills that this thread puts on the graph's
    /// stream meanwhile are held back, and queued together: when `step` returns, fails or panics, or as soon
    /// as anything needs them. This call does not wait for them to end.
    ///
    /// If the driver refuses a launch that was held back, the work after it is not run, and this gives the error.
    pub fn run<R>(&mut self, step: impl FnOnce() -> Result<R>) -> Result<R> {
        let mut recording = self.start();
        let result = step();
        let queued = recording.end();
        result.and_then(|value| queued.map(|()| value))
    }

    /// How often it has reused, updated and rebuilt its graphs.
    pub fn stats(&self) -> GraphStats {
        self.recorder.as_ref().map(|recorder| recorder.stats()).unwrap_or_default()
    }

    fn start(&mut self) -> Recording<'_> {
        if let Some(recorder) = &mut self.recorder {
            // SAFETY: `load_mover` gives the mover's kernel, on the stream that the recorder was made for.
            unsafe { recorder.load_mover_if_wanted(|| load_mover(&self.stream).ok()) };
        }
        Recording::start(&self.stream, &mut self.recorder)
    }
}

fn load_mover(stream: &Stream) -> Result<Arc<LoadedKernel>> {
    // SAFETY: the source has no initialisers.
    let compile = || unsafe { RawKernel::compile(stream, MOVER_SOURCE, &[MOVER_NAME], &[]) };
    Ok(stream.loaded::<Graph, _>("", compile)?[0].loaded.clone())
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("stream", &self.stream).field("stats", &self.stats()).finish()
    }
}
