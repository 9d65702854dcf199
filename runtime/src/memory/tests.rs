//! The size of the bookkeeping, which the public interface does not show.

use super::timeline::MAX_MARKS;
use super::{Access, Allocation, Command, Device};

#[test]
fn a_million_uses_leave_the_bookkeeping_no_larger() {
    let device = Device::host().unwrap();
    device.set_memory_limit(1 << 30);
    let allocation = Allocation::new(&device, 1).unwrap();
    let streams = [(); 3].map(|()| device.new_stream().unwrap());
    let span = allocation.span();
    for round in 0..1000 {
        for step in 0..1000 {
            let access = if step == 0 && round % 100 == 0 { Access::Write } else { Access::Read };
            streams[step % 3].submit(&[Command::hand_over(span, access)]).unwrap();
        }
        let passing = device.new_stream().unwrap();
        passing.submit(&[Command::hand_over(span, Access::Read)]).unwrap();
        drop((Allocation::new(&passing, 1).unwrap(), passing));
        device.synchronize().unwrap();

        let timelines = device.shared.timelines.lock();
        assert!(
            span.tracker.history.lock().reads.len() <= 8
                && device.shared.budget.counts.lock().freeing.len() <= 1
        );
        assert!(
            timelines.len() <= 16
                && timelines.iter().all(|timeline| timeline.marks.lock().len() <= MAX_MARKS)
        );
    }
}
