//! The backend's plans: a device's cache of them, and their execution.

use std::sync::Arc;

use crate::array::Rows;
use crate::backend::Transform;
use crate::error::Result;
use crate::memory::{Allocation, Cache, Command, LoadedPlan};

/// Plans hold tables outside our allocator, so a program that keeps using new sizes must not keep them all.
const MAX_PLANS: u64 = 64;

type Plans = Cache<Transform, Arc<LoadedPlan>, MAX_PLANS>;

/// Queues `transform` on the output's stream. Each side is one column, as [`Command::transform`] asks.
pub(super) fn execute(transform: &Transform, input: &Rows<'_>, output: &Rows<'_>) -> Result<()> {
    let stream = output.stream;
    let make_plan = || LoadedPlan::new(stream, transform).map(Arc::new);
    let plan = stream.device_state::<Plans>().get_or_make(transform, make_plan)?;
    let work = Allocation::new(stream, plan.work_bytes())?;
    stream.submit(&[Command::transform(&plan, input.span(0), output.span(0), work.span())])
}
