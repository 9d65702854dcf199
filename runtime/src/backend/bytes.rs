//! What a copy moves, and what a fill writes.

/// `height` runs of `width` bytes. With more than one run, neither pitch is below `width`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Copy2d {
    pub(crate) from: u64,
    pub(crate) from_pitch: usize,
    pub(crate) to: u64,
    pub(crate) to_pitch: usize,
    pub(crate) width: usize,
    pub(crate) height: usize,
}

impl Copy2d {
    pub(crate) fn linear(from: u64, to: u64, bytes: usize) -> Self {
        Self { from, from_pitch: bytes, to, to_pitch: bytes, width: bytes, height: 1 }
    }

    /// The source and destination of each run.
    pub(super) fn runs(self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.height).map(move |run| self.run(run))
    }

    fn run(self, run: usize) -> (u64, u64) {
        (self.from + (run * self.from_pitch) as u64, self.to + (run * self.to_pitch) as u64)
    }

    /// How many bytes the first overlapping pair of a source run and a destination run shares, or 0 if no
    /// pair overlaps. Source and destination may interleave, as two ranges of rows of the same columns do.
    pub(crate) fn overlap(self) -> u64 {
        let width = self.width as u64;
        let (last_from, last_to) = self.run(self.height - 1);
        if last_from + width <= self.to || last_to + width <= self.from {
            return 0;
        }
        let mut read = 0;
        let mut written = 0;
        while read < self.height && written < self.height {
            let (from, to) = (self.run(read).0, self.run(written).1);
            if from.abs_diff(to) < width {
                return width - from.abs_diff(to);
            }
            *if from < to { &mut read } else { &mut written } += 1;
        }
        0
    }
}

/// A value of 1, 2, 4, 8 or 16 bytes, to be repeated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pattern {
    /// The value, repeated to fill 16 bytes.
    pub(crate) repeated: [u8; 16],
    period: usize,
}

impl Pattern {
    pub(crate) const ZERO: Self = Self { repeated: [0; 16], period: 1 };

    /// `None` for a value of another size.
    pub(crate) fn new(value: &[u8]) -> Option<Self> {
        if !value.len().is_power_of_two() || value.len() > 16 {
            return None;
        }
        let repeated: [u8; 16] = std::array::from_fn(|index| value[index % value.len()]);
        let period =
            [1, 2, 4, 8, 16].into_iter().find(|&period| repeated[period..] == repeated[..16 - period])?;
        Some(Self { repeated, period })
    }

    /// The length of the shortest run of bytes that repeats. For a zero of any type, that is 1.
    pub(crate) fn period(self) -> usize {
        self.period
    }

    /// The alignment that the driver demands of a fill's address.
    pub(crate) fn alignment(self) -> usize {
        self.period.min(4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_overlaps_just_when_a_byte_is_both_read_and_written() {
        for case in 0..20 * 4 * 4 * 3 * 3 {
            let to = case % 20;
            let width = 1 + case / 20 % 3;
            let height = 1 + case / 60 % 3;
            let from_pitch = width + case / 180 % 4;
            let to_pitch = width + case / 720;
            let copy = Copy2d { from: 8, from_pitch, to: to as u64, to_pitch, width, height };
            let bytes =
                |start, pitch| (0..height * width).map(move |n| start + n / width * pitch + n % width);
            let shares_a_byte =
                bytes(8, from_pitch).any(|read| bytes(to, to_pitch).any(|written| written == read));
            assert_eq!(copy.overlap() > 0, shares_a_byte, "{copy:?}");
        }
    }
}
