//! The struct in which an item goes from one function of a pass to the next. It has an array for each type of scalar,
//! so that a long array inside the item can be indexed at run time.

use std::cmp::Reverse;

use super::spelling::cpp_type;
use crate::element::Scalar;

#[derive(Default)]
pub(in crate::compiler) struct ItemLayout {
    /// For each of the item's scalars: its type, and its index among those of that type.
    pub(super) scalars: Vec<(Scalar, usize)>,
    counts: Vec<(Scalar, usize)>,
}

impl ItemLayout {
    /// Adds a scalar, and gives its position.
    pub(in crate::compiler) fn add(&mut self, ty: Scalar) -> usize {
        let member = self.counts.iter().position(|(known, _)| *known == ty).unwrap_or_else(|| {
            self.counts.push((ty, 0));
            self.counts.len() - 1
        });
        let (_, count) = &mut self.counts[member];
        self.scalars.push((ty, *count));
        *count += 1;
        self.scalars.len() - 1
    }

    /// The type of the scalars at `positions`, and the distance between them in their array. `None` unless there are
    /// some, of one type and evenly spaced.
    pub(super) fn spacing(&self, positions: &[usize]) -> Option<(Scalar, usize)> {
        let scalar = |number: usize| self.scalars.get(*positions.get(number)?).copied();
        let (ty, first) = scalar(0)?;
        let stride = scalar(1).map_or(Some(0), |(_, second)| second.checked_sub(first))?;
        (0..positions.len())
            .all(|number| scalar(number) == Some((ty, first + number * stride)))
            .then_some((ty, stride))
    }

    /// The C++ for the scalar at `position`. `further` is empty, or a term such as ` + i * 2` that is added
    /// to the index.
    pub(super) fn member(&self, position: usize, further: &str) -> String {
        let (ty, index) = self.scalars[position];
        format!("of_{}[{index}{further}]", ty.rust_name())
    }

    /// The C++ struct. Its widest members come first, so that only the end is padded.
    pub(super) fn declaration(&self) -> String {
        let mut counts = self.counts.clone();
        counts.sort_by_key(|(ty, _)| Reverse(ty.size()));
        let member =
            |(ty, count): (Scalar, usize)| format!("    {} of_{}[{count}];\n", cpp_type(ty), ty.rust_name());
        format!("struct Item {{\n{}}};\n\n", String::from_iter(counts.into_iter().map(member)))
    }

    /// At least `sizeof(Item)`.
    pub(super) fn bytes(&self) -> usize {
        let sizes = || self.scalars.iter().map(|(ty, _)| ty.size());
        sizes().sum::<usize>().max(1).next_multiple_of(sizes().max().unwrap_or(1))
    }
}
