//! The one struct that a generated kernel takes. It holds only what the code uses.

use std::cmp::Reverse;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

/// Where a launch finds one scalar of the struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// The address of a leaf's first row.
    Column {
        array: usize,
        leaf: usize,
    },
    Length {
        array: usize,
    },
    /// Bytes of the captured values.
    Captured {
        offset: usize,
        size: usize,
    },
}

impl Source {
    fn size(self) -> usize {
        match self {
            Self::Captured { size, .. } => size,
            Self::Column { .. } | Self::Length { .. } => 8,
        }
    }
}

/// The layout of the struct. Its first member is the number of rows, and if the code can panic, the
/// second is the `PanicChannel`.
pub(crate) struct Parameters {
    /// The source of each scalar, with its offset in the struct in bytes.
    pub(crate) sources: Vec<(usize, Source)>,
    /// The struct's size, a multiple of 16.
    pub(crate) bytes: usize,
    pub(crate) can_panic: bool,
}

/// A member is one scalar, or a C array of several.
#[derive(Default)]
pub(super) struct Members {
    members: Vec<(String, Vec<Source>)>,
    indices: FxHashMap<(String, Vec<Source>), usize>,
}

impl Members {
    /// The C++ expression of a member of this type, which is added if need be.
    pub(super) fn expression(&mut self, ty: &str, sources: Vec<Source>) -> String {
        let member = (ty.to_owned(), sources);
        let index = *self.indices.entry(member.clone()).or_insert_with(|| {
            self.members.push(member);
            self.members.len() - 1
        });
        format!("p.m{index}")
    }

    /// Adds an untyped pointer for each of these columns that no member holds yet.
    pub(super) fn include_columns(&mut self, columns: impl Iterator<Item = Source>) {
        let held: FxHashSet<_> = self.members.iter().flat_map(|(_, sources)| sources).copied().collect();
        for column in columns.filter(|column| !held.contains(column)) {
            self.expression("void*", vec![column]);
        }
    }

    /// Writes the struct with its widest members first, so that no compiler has a reason to pad between them.
    pub(super) fn declare(self, can_panic: bool, text: &mut String) -> Parameters {
        text.push_str("struct alignas(16) Parameters {\n    usize rows;\n");
        text.push_str(if can_panic { "    PanicChannel panics;\n" } else { "    u64 unused;\n" });
        let mut end = if can_panic { 48 } else { 16 };
        let mut order: Vec<_> = self.members.iter().enumerate().collect();
        order.sort_by_key(|(_, (_, sources))| Reverse(sources[0].size()));

        let mut placed = Vec::new();
        for (index, (ty, sources)) in order {
            let extent = if sources.len() > 1 { format!("[{}]", sources.len()) } else { String::new() };
            _ = writeln!(text, "    {ty} m{index}{extent};");
            for &source in sources {
                placed.push((end, source));
                end += source.size();
            }
        }
        let bytes = end.next_multiple_of(16);
        _ = writeln!(
            text,
            "}};\nstatic_assert(sizeof(Parameters) == {bytes}, \"the layout differs from Rust's\");\n"
        );
        Parameters { sources: placed, bytes, can_panic }
    }
}
