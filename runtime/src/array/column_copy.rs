//! Moves many columns in few commands.

use smallvec::SmallVec;

use super::Rows;
use crate::error::Result;
use crate::memory::{Command, Span};

/// Which way a copy between pinned memory and the device goes.
#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Upload,
    Download,
}

impl<'a> Rows<'a> {
    /// The contiguous stretches of memory that these rows take. Whole columns that only alignment separates form one
    /// stretch, which includes the gaps between them, since nothing else uses those bytes.
    pub(super) fn stretches(&self) -> SmallVec<[Span<'a>; 4]> {
        let alignment = self.stream.backend().info().alignment;
        let mut stretches = SmallVec::<[Span<'a>; 4]>::new();
        let mut last_is_whole = false;
        for &leaf in &self.layout.memory_order {
            let span = self.span(leaf);
            match stretches.last_mut() {
                Some(last) if last_is_whole && let Some(joined) = last.joined(span, alignment) => {
                    *last = joined
                }
                _ => stretches.push(span),
            }
            last_is_whole = span.bytes() == self.column(leaf).span().bytes();
        }
        stretches
    }

    /// Queues the copy of every leaf from or to `host`. `offset(leaf)` is where that leaf's values start in `host`.
    pub(super) fn copy_pinned(
        &self,
        direction: Direction,
        host: Span<'_>,
        offset: impl Fn(usize) -> usize,
    ) -> Result<()> {
        if let (Direction::Upload, [stretch]) = (direction, &self.stretches()[..]) {
            // If the host's columns are laid out like the device's, one copy moves them all, with the gaps between.
            let start = offset(self.layout.memory_order[0]);
            let lies_alike = |leaf| stretch.distance_to(self.span(leaf)) == offset(leaf).checked_sub(start);
            if (0..self.layout.leaves().len()).all(lies_alike) {
                return self.stream.submit(&[Command::copy(host.part(start, stretch.bytes()), *stretch)?]);
            }
        }
        let pairs = self.layout.memory_order.iter().map(|&leaf| {
            let device = self.span(leaf);
            let host = host.part(offset(leaf), device.bytes());
            match direction {
                Direction::Upload => (host, device),
                Direction::Download => (device, host),
            }
        });
        self.stream.submit(&Command::copies(pairs)?)
    }
}
