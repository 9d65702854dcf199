//! What the derive's attributes say about a type's columns in files. Nothing on a device depends on it.

use super::{Kind, Node};

/// What a field's integers count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Time { nanoseconds: u64 },
    Decimal { places: u8 },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InFiles {
    /// Replaces the name of the field that has this node.
    pub(crate) name: Option<&'static str>,
    /// Replaces the name of each variant that has one here.
    pub(crate) variant_names: Vec<Option<&'static str>>,
    /// For the integers at and below this node, unless one further down has its own.
    pub(crate) unit: Option<Unit>,
    /// In a file, the struct's one field stands in the struct's place.
    pub(crate) is_transparent: bool,
}

impl Node {
    /// Applies the attribute `rename` of the field that has this node.
    pub fn renamed(mut self, name: &'static str) -> Self {
        self.in_files.name = Some(name);
        self
    }

    /// Applies the attribute `rename` of an enum's variants.
    pub fn with_variants_renamed(mut self, names: &[Option<&'static str>]) -> Self {
        self.in_files.variant_names = names.into();
        self
    }

    /// Applies the attribute `unit`: the integers count steps of this many nanoseconds.
    pub fn counting_time(mut self, nanoseconds: u64) -> Self {
        self.in_files.unit = Some(Unit::Time { nanoseconds: nanoseconds.max(1) });
        self
    }

    /// Applies the attribute `decimals`.
    pub fn with_decimals(mut self, places: u8) -> Self {
        self.in_files.unit = Some(Unit::Decimal { places: places.min(38) });
        self
    }

    /// Applies the attribute `transparent`, if the struct has just one field.
    pub fn transparent(mut self) -> Self {
        self.in_files.is_transparent =
            matches!(&self.kind, Kind::Record { members, .. } if members.len() == 1);
        self
    }
}
