//! The struct in which an item goes from one function of a pass to the next. It has an array for each type of scalar,
//! so that a long array inside the item can be indexed at run time.

use std::cmp::Reverse;
use std::fmt::Write;
use std::rc::Rc;

use super::MAX_NARROW_SCALARS;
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

    pub(in crate::compiler) fn is_wide(&self) -> bool {
        self.scalars.len() > MAX_NARROW_SCALARS
    }

    /// The positions of all scalars of this type.
    pub(super) fn positions_of(&self, ty: Scalar) -> Rc<[usize]> {
        (0..self.scalars.len()).filter(|&position| self.scalars[position].0 == ty).collect()
    }

    pub(in crate::compiler) fn positions_by_type(&self) -> Vec<Rc<[usize]>> {
        self.counts.iter().map(|&(ty, _)| self.positions_of(ty)).collect()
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
        let mut members = String::new();
        let mut copies = String::new();
        for (ty, count) in counts {
            let name = format!("of_{}", ty.rust_name());
            _ = writeln!(members, "    {} {name}[{count}];", cpp_type(ty));
            _ = writeln!(copies, "        copy_by_a_loop({name}, other.{name});");
        }
        // The copy that the C++ compiler would make has instructions for each word. A pass holds an item this large
        // in memory, and so never copies it with `memcpy`.
        if self.is_wide() {
            _ = writeln!(
                members,
                "    Item() = default;\n    \
                 __device__ Item(const Item& other) {{ *this = other; }}\n    \
                 __device__ __noinline__ void operator=(const Item& other) {{\n{copies}    }}"
            );
        }
        format!("struct Item {{\n{members}}};\n\n")
    }

    /// At least `sizeof(Item)`.
    pub(super) fn bytes(&self) -> usize {
        let sizes = || self.scalars.iter().map(|(ty, _)| ty.size());
        sizes().sum::<usize>().max(1).next_multiple_of(sizes().max().unwrap_or(1))
    }
}
