//! The backend's plans: a device's cache of them, and their execution.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::array::Rows;
use crate::backend::Transform;
use crate::memory::{Allocation, Command, LoadedPlan};
use crate::{Result, Stream};

/// Plans hold tables outside our allocator, so a program of ever new sizes must not keep them all.
const MAX_PLANS: usize = 64;

type Plan = Arc<LoadedPlan>;

/// The most recently used comes first.
#[derive(Default)]
struct Plans(Mutex<VecDeque<(Transform, Plan)>>);

impl Plans {
    fn get(&self, stream: &Stream, transform: &Transform) -> Result<Plan> {
        if let Some(plan) = promote(&mut self.0.lock(), transform) {
            return Ok(plan);
        }
        // Making and destroying a plan are slow, so neither happens under the lock.
        let made = Arc::new(LoadedPlan::new(stream, transform)?);
        let mut plans = self.0.lock();
        if let Some(from_another_thread) = promote(&mut plans, transform) {
            return Ok(from_another_thread);
        }
        let _evicted = if plans.len() == MAX_PLANS { plans.pop_back() } else { None };
        plans.push_front((transform.clone(), made.clone()));
        drop(plans);
        Ok(made)
    }
}

fn promote(plans: &mut VecDeque<(Transform, Plan)>, transform: &Transform) -> Option<Plan> {
    let entry = plans.remove(plans.iter().position(|(known, _)| known == transform)?)?;
    let plan = entry.1.clone();
    plans.push_front(entry);
    Some(plan)
}

/// Queues `transform` on the output's stream. Each side is one column, as [`Command::transform`] asks.
pub(super) fn execute(transform: &Transform, input: &Rows<'_>, output: &Rows<'_>) -> Result<()> {
    let stream = output.stream;
    let plan = stream.device().cache::<Plans>().get(stream, transform)?;
    let work = Allocation::new(stream, plan.work_bytes())?;
    stream.submit(&[Command::transform(&plan, input.span(0), output.span(0), work.span())])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::backend::FftKind;

    #[test]
    fn the_least_recently_used_plan_is_freed_at_the_bound() {
        let (device, plans) = (Device::new().unwrap(), Plans::default());
        let plan = |batch| {
            let extents = [8].into_iter().collect();
            let transform = Transform { kind: FftKind::Forward, is_double: false, extents, batch };
            Arc::downgrade(&plans.get(&device, &transform).unwrap())
        };
        let made: Vec<_> = (1..=MAX_PLANS).map(plan).collect();
        assert!(plan(1).ptr_eq(&made[0]));
        plan(MAX_PLANS + 1);
        let freed: Vec<_> = (0..MAX_PLANS).filter(|&index| made[index].strong_count() == 0).collect();
        assert_eq!(freed, [1]);
    }
}
