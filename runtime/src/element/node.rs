//! The tree that describes an element type.

use std::any::type_name;
use std::fmt::Display;

use super::{InFiles, LeafType};

/// An element type's description.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub(crate) kind: Kind,
    pub(crate) stand_ins: Vec<StandIn>,
    pub(crate) in_files: InFiles,
}

/// A Rust type that is stored as the node of another type, as `Wrapping<u8>` is stored as `u8`. A node lists
/// its stand-ins innermost first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StandIn {
    pub(crate) name: &'static str,
    /// The type is stored through the user's own conversion, which only the host can run.
    pub(crate) is_converted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Leaf(LeafType),
    Array {
        item: Box<Node>,
        len: usize,
    },
    /// A struct or tuple; or, with `variants`, an enum, whose members are its tag and then the
    /// payload of each variant that has one.
    Record {
        name: Name,
        members: Vec<Member>,
        variants: Vec<Variant>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) node: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) name: String,
    /// The index of its payload among the enum's members.
    pub(crate) payload: Option<usize>,
    /// The number that an `as` cast gives. The stored tag is the variant's index instead.
    pub(crate) discriminant: i128,
}

/// How a record is named.
#[derive(Clone, Debug, PartialEq)]
pub struct Name(pub(crate) Spelling);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spelling {
    Derived {
        base: String,
        arguments: Vec<String>,
        rust: &'static str,
    },
    /// The fields of one variant of a derived enum.
    Payload {
        of: Box<Name>,
        variant: String,
    },
    Tuple,
    Option,
    Result,
}

impl Name {
    /// A type called `base`, with these generic arguments.
    pub fn derived<T>(base: &str, arguments: &[&dyn Display]) -> Self {
        let arguments = arguments.iter().map(|a| without_modules(&a.to_string())).collect();
        Self(Spelling::Derived { base: base.into(), arguments, rust: type_name::<T>() })
    }
}

impl Node {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind, stand_ins: Vec::new(), in_files: InFiles::default() }
    }

    /// Describes each field. The derive lists functions, and not nodes, because the time to optimise a list of values
    /// that need dropping grows with the square of its length.
    #[allow(clippy::type_complexity)]
    pub fn of_fields(fields: &[(&'static str, fn() -> Node)]) -> Vec<(&'static str, Node)> {
        fields.iter().map(|&(name, describe)| (name, describe())).collect()
    }

    /// A struct.
    pub fn record(name: Name, fields: &[(&str, Node)]) -> Self {
        let members = fields.iter().map(|(name, node)| Member { name: (*name).into(), node: node.clone() });
        Self::new(Kind::Record { name, members: members.collect(), variants: Vec::new() })
    }

    /// An enum.
    pub fn choice(name: Name, tag: Node, declared: &[(&str, &[(&str, Node)])]) -> Self {
        let mut tag_name = String::from("tag");
        while declared.iter().any(|(variant, _)| *variant == tag_name) {
            tag_name.push('_');
        }
        let mut members = vec![Member { name: tag_name, node: tag }];
        let mut variants = Vec::new();
        for &(variant, fields) in declared {
            let payload = (!fields.is_empty()).then_some(members.len());
            if payload.is_some() {
                let spelling = match name.0 {
                    Spelling::Option | Spelling::Result => Spelling::Tuple,
                    _ => Spelling::Payload { of: Box::new(name.clone()), variant: variant.into() },
                };
                members.push(Member { name: variant.into(), node: Self::record(Name(spelling), fields) });
            }
            variants.push(Variant { name: variant.into(), payload, discriminant: variants.len() as i128 });
        }
        Self::new(Kind::Record { name, members, variants })
    }

    /// Gives an enum the discriminants that its declaration writes out. The others count on from those.
    pub fn with_discriminants(mut self, written: &[Option<i128>]) -> Self {
        if let Kind::Record { variants, .. } = &mut self.kind {
            let mut next = 0;
            for (variant, written) in variants.iter_mut().zip(written) {
                variant.discriminant = written.unwrap_or(next);
                next = variant.discriminant.wrapping_add(1);
            }
        }
        self
    }

    /// Notes that this node stores a `T`, converted by the user's `stored_as`.
    pub fn converted_from<T>(mut self) -> Self {
        self.stand_ins.push(StandIn { name: type_name::<T>(), is_converted: true });
        self
    }

    /// Notes that this node stores a `T`, which holds just what the node describes.
    pub(crate) fn standing_for<T>(mut self) -> Self {
        self.stand_ins.push(StandIn { name: type_name::<T>(), is_converted: false });
        self
    }

    pub(crate) fn array(item: Node, len: usize) -> Self {
        Self::new(Kind::Array { item: Box::new(item), len })
    }

    /// The size and alignment of the C++ value, in which an empty struct takes one byte.
    pub(crate) fn value_layout(&self) -> (usize, usize) {
        match &self.kind {
            Kind::Leaf(ty) => (ty.size(), ty.align()),
            Kind::Array { len: 0, .. } => (1, 1),
            Kind::Array { item, len } => {
                let (size, align) = item.value_layout();
                (size.saturating_mul(*len), align)
            }
            Kind::Record { members, .. } => place_members(members, |_| ()),
        }
    }

    /// The offset of each of a record's members in the C++ value.
    pub(crate) fn member_offsets(&self) -> Vec<usize> {
        let mut offsets = Vec::new();
        if let Kind::Record { members, .. } = &self.kind {
            place_members(members, |offset| offsets.push(offset));
        }
        offsets
    }
}

/// Lays `members` out by C's rules, and returns the size and alignment of their struct.
fn place_members(members: &[Member], mut place: impl FnMut(usize)) -> (usize, usize) {
    let mut end = 0usize;
    let mut largest_align = 1;
    for member in members {
        let (size, align) = member.node.value_layout();
        let offset = end.next_multiple_of(align);
        place(offset);
        (end, largest_align) = (offset + size, largest_align.max(align));
    }
    (end.max(1).next_multiple_of(largest_align), largest_align)
}

pub(crate) fn join_path(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() { "" } else { "." };
    format!("{outer}{dot}{inner}")
}

/// Turns `a::Pair<b::c::Vec3, f32>` into `Pair<Vec3, f32>`.
pub(crate) fn without_modules(type_name: &str) -> String {
    let pieces = type_name.split_inclusive(['<', '>', ',', ' ', '(', ')', '[', ']', ';', '&']);
    pieces.filter_map(|piece| piece.rsplit("::").next()).collect()
}
