//! An element type's columns, as a flat list.

use std::any::{TypeId, type_name};
use std::cmp::Reverse;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::node::{join_path, without_modules};
use super::transpose::is_byte_run;
use super::{DeviceElt, Kind, LeafType, Node, TextureFormats};
use crate::backend::TextureFormat;
use crate::error::{Error, Result};

/// The columns of an element type: its scalar fields as declared, depth first.
///
/// ```
/// use device_elt::{DeviceElt, Layout};
///
/// #[derive(DeviceElt)]
/// struct Cell { level: u8, flow: (f32, f32) }
///
/// let layout = Layout::of::<Cell>();
/// assert_eq!(layout.leaves()[2].path(), "flow.1");
/// assert_eq!(layout.row_bytes(), 9);
/// println!("{layout}"); // a table
/// ```
#[derive(Debug)]
pub struct Layout {
    pub(crate) name: String,
    pub(crate) root: Node,
    leaves: Vec<Leaf>,
    row_bytes: usize,
    /// Leaf indices in the order of their columns in memory. Columns of equal size are neighbours, and so
    /// evenly spaced, which lets one 2-D copy move them all.
    pub(crate) memory_order: Vec<usize>,
    /// The tag leaf and the number of variants of each enum with payloads.
    pub(crate) branches: Vec<(usize, usize)>,
    /// The leaves that each column of a tile holds: a single leaf, or all the leaves of a long array of bytes.
    pub(super) tile_columns: Vec<Range<usize>>,
    /// `Some` if the type is [plain](super::Plain).
    pub(crate) plain_record: Option<PlainRecord>,
}

/// How a plain type lies in the host's memory.
#[derive(Debug)]
pub(crate) struct PlainRecord {
    pub(crate) bytes: usize,
    pub(crate) align: usize,
    /// Each leaf's offset, in leaf order.
    pub(crate) offsets: Vec<usize>,
}

/// One column of a [`Layout`].
#[derive(Debug)]
pub struct Leaf {
    path: String,
    pub(crate) ty: LeafType,
    size: usize,
    pub(crate) align: usize,
    /// The bytes per row of the leaves before it.
    pub(crate) row_offset: usize,
    /// Its offset in the C++ value.
    pub(crate) value_offset: usize,
    pub(crate) texture: Option<TextureFormat>,
}

impl Leaf {
    /// The path from the element to this leaf, such as `"pos.x"`, `"0"` in a tuple or array, or `"Some.0"` in
    /// a variant. It is empty if the element is itself a scalar.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The bytes of one value.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// How a texture reads this column, if CUDA has a format for it.
    pub fn texture_format(&self) -> Option<TextureFormat> {
        self.texture
    }
}

/// Where a layout's columns lie in one block of memory.
pub(crate) struct Placement {
    /// Each leaf's offset, in leaf order.
    pub(crate) offsets: SmallVec<[usize; 16]>,
    pub(crate) bytes: usize,
}

impl Placement {
    /// Where a leaf's value of `row` starts.
    pub(crate) fn offset(&self, layout: &Layout, leaf: usize, row: usize) -> usize {
        self.offsets[leaf] + row * layout.leaves[leaf].size
    }

    /// Each leaf's bytes of `rows`, out of the whole `block`.
    pub(crate) fn split<'a>(
        &self,
        layout: &Layout,
        mut block: &'a mut [u8],
        rows: Range<usize>,
    ) -> SmallVec<[&'a mut [u8]; 16]> {
        let mut columns: SmallVec<_> = layout.leaves.iter().map(|_| <&mut [u8]>::default()).collect();
        for &leaf in layout.memory_order.iter().rev() {
            let column;
            (block, column) = block.split_at_mut(self.offset(layout, leaf, rows.start));
            columns[leaf] = &mut column[..rows.len() * layout.leaves[leaf].size];
        }
        columns
    }
}

impl Layout {
    /// The layout of `T`. A type of more than 1,024 leaves fails the build here.
    pub fn of<T: DeviceElt>() -> &'static Self {
        const { assert!(T::LEAVES <= 1024, "a device element has at most 1,024 leaves") };
        // Every launch comes here for each array, so a lookup takes no lock.
        static KNOWN: [OnceLock<Box<Known>>; 256] = [const { OnceLock::new() }; 256];
        struct Known(TypeId, Layout, OnceLock<Box<Known>>);

        let id = TypeId::of::<T>();
        let mut slot = &KNOWN[FxBuildHasher.hash_one(id) as usize % KNOWN.len()];
        loop {
            match slot.get().map(Box::as_ref) {
                Some(Known(known, layout, _)) if *known == id => return layout,
                Some(Known(.., next)) => slot = next,
                // The layout is made before the slot is locked, since a hand-written `describe` may
                // ask for other layouts.
                None => _ = slot.set(Box::new(Known(id, Self::describe::<T>(), OnceLock::new()))),
            }
        }
    }

    #[cold]
    fn describe<T: DeviceElt>() -> Self {
        let mut formats = TextureFormats::default();
        T::texture_formats(&mut formats);
        let mut layout = Self::new(without_modules(type_name::<T>()), T::describe(), formats);
        // A hand-written impl may describe other leaves than the type has.
        let described = layout.leaves.iter().map(|leaf| leaf.ty);
        let places = T::plain().places.filter(|places| places.iter().map(|(_, ty)| *ty).eq(described));
        layout.plain_record = places.map(|places| PlainRecord {
            bytes: size_of::<T>(),
            align: align_of::<T>(),
            offsets: places.iter().map(|(offset, _)| *offset).collect(),
        });
        layout
    }

    fn new(name: String, root: Node, formats: TextureFormats) -> Self {
        let mut layout = Self {
            name,
            root: root.clone(),
            leaves: Vec::new(),
            row_bytes: 0,
            memory_order: Vec::new(),
            branches: Vec::new(),
            tile_columns: Vec::new(),
            plain_record: None,
        };
        layout.add_leaves(&root, String::new(), 0);
        for (leaf, format) in layout.leaves.iter_mut().zip(formats.0) {
            leaf.texture = format.filter(|format| format.size() == leaf.size);
        }
        layout.memory_order = (0..layout.leaves.len()).collect();
        layout.memory_order.sort_by_key(|&leaf| Reverse(layout.leaves[leaf].size));
        layout
    }

    fn add_leaves(&mut self, node: &Node, path: String, value_offset: usize) {
        match &node.kind {
            Kind::Leaf(ty) => {
                let size = ty.size();
                let row_offset = self.row_bytes;
                self.leaves.push(Leaf {
                    path,
                    ty: *ty,
                    size,
                    align: ty.align(),
                    row_offset,
                    value_offset,
                    texture: None,
                });
                self.row_bytes += size;
                self.tile_columns.push(self.leaves.len() - 1..self.leaves.len());
            }
            Kind::Array { item, len } => {
                let start = self.row_bytes;
                let (size, _) = item.value_layout();
                for index in 0..*len {
                    self.add_leaves(item, join_path(&path, &index.to_string()), value_offset + index * size);
                }
                if is_byte_run((self.row_bytes - start) / len.max(&1), *len) {
                    self.tile_columns.truncate(self.tile_columns.len() - len);
                    self.tile_columns.push(self.leaves.len() - len..self.leaves.len());
                }
            }
            Kind::Record { members, variants, .. } => {
                if variants.iter().any(|variant| variant.payload.is_some()) {
                    self.branches.push((self.leaves.len(), variants.len()));
                }
                for (member, offset) in members.iter().zip(node.member_offsets()) {
                    self.add_leaves(&member.node, join_path(&path, &member.name), value_offset + offset);
                }
            }
        }
    }

    /// One leaf for each column.
    #[inline]
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// The bytes that one element takes on the device, over all its columns.
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The dynamic shared memory that `shared_block<T>(rows)` takes in a kernel.
    pub fn shared_bytes(&self, rows: usize) -> Result<usize> {
        self.place(rows, 16).map(|placement| placement.bytes)
    }

    /// Places columns of `rows` values, each starting on a multiple of `alignment`, which is a power of two.
    pub(crate) fn place(&self, rows: usize, alignment: usize) -> Result<Placement> {
        let mut placement = Placement { offsets: smallvec::smallvec![0; self.leaves.len()], bytes: 0 };
        let offsets = &mut placement.offsets[..];
        let low_bits = alignment - 1;
        for &leaf in &self.memory_order {
            offsets[leaf] = placement.bytes;
            let end = (rows.checked_mul(self.leaves[leaf].size))
                .and_then(|bytes| (bytes.checked_add(low_bits)? & !low_bits).checked_add(placement.bytes))
                .filter(|&end| isize::try_from(end).is_ok());
            let Some(end) = end else {
                return Err(Error::TooLarge { rows, row_bytes: self.row_bytes });
            };
            placement.bytes = end;
        }
        Ok(placement)
    }

    /// Whether a row may leave columns unwritten, as an enum's inactive variants do.
    pub(crate) fn has_payloads(&self) -> bool {
        !self.branches.is_empty()
    }

    /// The index of the leaf at `path`.
    pub(crate) fn find(&self, path: &str) -> Result<usize> {
        self.leaves.iter().position(|leaf| leaf.path == path).ok_or_else(|| {
            let paths: Vec<_> = self.leaves.iter().map(Leaf::path).collect();
            Error::column(path, format!("{} has no such column, only {paths:?}", self.name))
        })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = vec![["column", "type", "bytes", "texture"].map(String::from)];
        table.extend(self.leaves.iter().map(|leaf| {
            let texture = leaf.texture.map_or("none".into(), |format| format.to_string());
            [leaf.path.clone(), leaf.ty.to_string(), leaf.size.to_string(), texture]
        }));
        let width = |cell: usize| table.iter().map(|row| row[cell].chars().count()).max().unwrap_or(0);
        let (path_width, type_width) = (width(0), width(1));

        write!(f, "{}: {} columns, {} bytes a row", self.name, self.leaves.len(), self.row_bytes)?;
        for [path, ty, size, texture] in &table {
            write!(f, "\n  {path:path_width$}  {ty:type_width$}  {size:>5}  {texture}")?;
        }
        Ok(())
    }
}
