//! The one struct that a generated kernel takes. It holds only what the code uses.

use std::cmp::Reverse;
use std::fmt::Write;

use rustc_hash::FxHashMap;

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

/// The struct has one C array for each type, and each source is in it once, however often the code uses it.
#[derive(Default)]
pub(super) struct Members {
    members: Vec<Member>,
    /// Lists of indices into a member, for the picks whose sources are not evenly spaced in it.
    index_lists: Vec<Vec<usize>>,
}

struct Member {
    ty: String,
    sources: Vec<Source>,
    index_by_source: FxHashMap<Source, usize>,
}

impl Members {
    /// The number of the member of this type, and the index of `source` in it. Both are added if need be.
    fn locate(&mut self, ty: &str, source: Source) -> (usize, usize) {
        let number = self.members.iter().position(|member| member.ty == ty).unwrap_or_else(|| {
            self.members.push(Member {
                ty: ty.into(),
                sources: Vec::new(),
                index_by_source: FxHashMap::default(),
            });
            self.members.len() - 1
        });
        let Member { sources, index_by_source, .. } = &mut self.members[number];
        let index = index_by_source.entry(source).or_insert_with(|| {
            sources.push(source);
            sources.len() - 1
        });
        (number, *index)
    }

    /// The C++ expression of a source of this type.
    pub(super) fn expression(&mut self, ty: &str, source: Source) -> String {
        let (number, index) = self.locate(ty, source);
        format!("p.m{number}[{index}]")
    }

    /// The C++ expression of `sources[pick]`. It may be evaluated only if `pick` is in bounds.
    pub(super) fn picked(&mut self, ty: &str, sources: &[Source], pick: &str) -> String {
        let (number, first) = self.locate(ty, sources[0]);
        let indices: Vec<_> = sources.iter().map(|&source| self.locate(ty, source).1).collect();
        let stride = indices.get(1).map_or(0, |second| second.saturating_sub(first));
        if indices.iter().enumerate().all(|(step, &index)| index == first + step * stride) {
            return format!("p.m{number}[{first} + {pick} * {stride}]");
        }
        let list = self.index_lists.iter().position(|known| *known == indices).unwrap_or_else(|| {
            self.index_lists.push(indices);
            self.index_lists.len() - 1
        });
        format!("p.m{number}[indices{list}[{pick}]]")
    }

    /// Adds an untyped pointer for each of these columns that no member holds yet.
    pub(super) fn include_columns(&mut self, columns: impl Iterator<Item = Source>) {
        for column in columns {
            if !self.members.iter().any(|member| member.index_by_source.contains_key(&column)) {
                self.locate("void*", column);
            }
        }
    }

    /// Writes the struct with its widest members first, so that no compiler has a reason to pad between them.
    pub(super) fn declare(self, can_panic: bool, text: &mut String) -> Parameters {
        for (list, indices) in self.index_lists.iter().enumerate() {
            let indices: Vec<_> = indices.iter().map(usize::to_string).collect();
            _ = writeln!(text, "static __device__ const u32 indices{list}[] = {{{}}};\n", indices.join(", "));
        }
        text.push_str("struct alignas(16) Parameters {\n    usize rows;\n");
        text.push_str(if can_panic { "    PanicChannel panics;\n" } else { "    u64 unused;\n" });
        let mut end = if can_panic { 48 } else { 16 };
        let mut order: Vec<_> = self.members.iter().enumerate().collect();
        order.sort_by_key(|(_, member)| Reverse(member.sources[0].size()));

        let mut placed = Vec::new();
        for (number, Member { ty, sources, .. }) in order {
            _ = writeln!(text, "    {ty} m{number}[{}];", sources.len());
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
