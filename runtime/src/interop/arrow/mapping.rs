//! Which Arrow array holds what part of an element type.

use std::any::type_name;
use std::sync::Arc;
use std::time::Duration;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, Schema};

use super::numbers::integer_limits;
use crate::element::Layout;
use crate::element::{self, Kind, LeafType, Member, Node, Scalar, Spelling, Unit, Variant};

/// The name of the only column, for an element that is not a struct in Arrow.
pub(super) const VALUE: &str = "value";

/// An element type as the columns of a record batch.
pub(super) struct Table {
    pub(super) columns: Vec<Mapping>,
    /// Every scalar of a row, in leaf order.
    pub(super) slots: Vec<Slot>,
    /// The number of mappings, at all depths.
    pub(super) arrays: usize,
    /// Whether the columns are the element's fields, and not the element itself.
    pub(super) is_struct: bool,
}

/// Where one scalar of each row lies in the device's columns.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) leaf: usize,
    /// In bytes.
    pub(super) width: usize,
    lane: usize,
    lanes: usize,
}

/// One Arrow array. Inside a list, one mapping serves all items, and its slots are those of the first item.
pub(super) struct Mapping {
    /// Less than [`Table::arrays`].
    pub(super) id: usize,
    pub(super) name: String,
    /// What errors call it, such as `corners[].x`.
    pub(super) path: String,
    pub(super) presence: Presence,
    /// Whether this array, or any that encloses it, is nullable.
    may_be_absent: bool,
    /// Whether it is the struct of a `Duration`, which is also read from a column of times.
    pub(super) is_duration: bool,
    pub(super) form: Form,
}

/// In which rows an array has a value, among those in which its parent has one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Always,
    /// Its validity is the `Option` tag in this slot.
    Optional {
        tag: usize,
    },
    /// It holds the fields of one variant of the enum whose tag is in this slot.
    Payload {
        tag: usize,
        variant: u64,
    },
}

pub(super) enum Form {
    Scalar { slot: usize, scalar: Scalar, unit: Option<Unit> },
    Tag { slot: usize, enum_name: String, variants: Vec<String> },
    List { item: Box<Mapping>, len: usize, slots_per_item: usize },
    Struct(Vec<Mapping>),
}

impl Slot {
    /// The index of `row`'s scalar among those of its column.
    #[inline]
    pub(super) fn index(self, row: usize) -> usize {
        row * self.lanes + self.lane
    }
}

impl Table {
    pub(super) fn new(layout: &Layout) -> Self {
        let mut builder = Builder::default();
        let (columns, is_struct) = match builder.node(&layout.root, VALUE) {
            Some(Mapping {
                presence: Presence::Always,
                form: Form::Struct(fields),
                is_duration: false,
                ..
            }) => (fields, true),
            Some(root) => (vec![root], false),
            None => (Vec::new(), true),
        };
        let slots = layout.leaves().iter().enumerate().flat_map(|(leaf, description)| {
            let width = description.ty.scalar.size();
            let lanes = description.ty.lanes();
            (0..lanes).map(move |lane| Slot { leaf, width, lane, lanes })
        });
        let mut table = Self { columns, slots: slots.collect(), arrays: 0, is_struct };
        for column in &mut table.columns {
            column.complete(column.name.clone(), false, &mut table.arrays);
        }
        table
    }

    pub(super) fn schema(&self) -> Schema {
        Schema::new(fields(&self.columns))
    }
}

impl Mapping {
    fn new(name: &str, form: Form) -> Self {
        Self {
            id: 0,
            name: name.into(),
            path: String::new(),
            presence: Presence::Always,
            may_be_absent: false,
            is_duration: false,
            form,
        }
    }

    /// Sets the fields that depend on the mapping's place in the table, for it and for its children.
    fn complete(&mut self, path: String, in_nullable: bool, count: &mut usize) {
        let may_be_absent = in_nullable || self.presence != Presence::Always;
        (self.id, self.may_be_absent) = (*count, may_be_absent);
        *count += 1;
        match &mut self.form {
            Form::Scalar { .. } | Form::Tag { .. } => {}
            Form::List { item, .. } => item.complete(format!("{path}[]"), may_be_absent, count),
            Form::Struct(fields) => {
                for field in fields {
                    field.complete(format!("{path}.{}", field.name), may_be_absent, count);
                }
            }
        }
        self.path = path;
    }

    pub(super) fn field(&self) -> Field {
        Field::new(&self.name, self.data_type(), self.presence != Presence::Always)
    }

    pub(super) fn data_type(&self) -> DataType {
        match &self.form {
            Form::Scalar { unit: Some(Unit::Decimal { places }), .. } => {
                DataType::Decimal128(DECIMAL128_MAX_PRECISION, *places as i8)
            }
            Form::Scalar { scalar, .. } => scalar_type(*scalar),
            Form::Tag { variants, .. } => {
                DataType::Dictionary(key_type(variants).0.into(), DataType::Utf8.into())
            }
            // pyarrow cannot read a fixed-size list from Parquet where it lies under a null.
            Form::List { item, .. } if self.may_be_absent => DataType::LargeList(Arc::new(item.field())),
            Form::List { item, len, .. } => DataType::FixedSizeList(Arc::new(item.field()), *len as i32),
            Form::Struct(members) => DataType::Struct(fields(members)),
        }
    }
}

pub(super) fn fields(mappings: &[Mapping]) -> Fields {
    mappings.iter().map(Mapping::field).collect()
}

/// The type of a dictionary's keys, and its width. Signed, as the Arrow format recommends.
pub(super) fn key_type(variants: &[String]) -> (DataType, usize) {
    match variants.len() {
        ..0x80 => (DataType::Int8, 1),
        0x80..0x8000 => (DataType::Int16, 2),
        _ => (DataType::Int32, 4),
    }
}

pub(super) fn scalar_type(scalar: Scalar) -> DataType {
    match scalar {
        Scalar::I8 => DataType::Int8,
        Scalar::I16 => DataType::Int16,
        Scalar::I32 => DataType::Int32,
        Scalar::I64 | Scalar::Isize => DataType::Int64,
        Scalar::U8 => DataType::UInt8,
        Scalar::U16 => DataType::UInt16,
        Scalar::U32 | Scalar::Char => DataType::UInt32,
        Scalar::U64 | Scalar::Usize => DataType::UInt64,
        Scalar::F16 => DataType::Float16,
        Scalar::F32 => DataType::Float32,
        Scalar::F64 => DataType::Float64,
        Scalar::Bool => DataType::Boolean,
        // Arrow lacks these types. They go as bytes, so that no reader mistakes them for other numbers.
        Scalar::I128 | Scalar::U128 | Scalar::Bf16 => DataType::FixedSizeBinary(scalar.size() as i32),
    }
}

#[derive(Default)]
struct Builder {
    next_slot: usize,
    /// The unit of the nearest enclosing field that has one.
    unit: Option<Unit>,
}

impl Builder {
    /// A node without columns gets no array, since Parquet cannot store an empty struct or list.
    fn node(&mut self, node: &Node, name: &str) -> Option<Mapping> {
        let outer_unit = self.unit;
        self.unit = node.in_files.unit.or(outer_unit);
        let mapping = match &node.kind {
            Kind::Leaf(ty) => self.leaf(*ty, name),
            Kind::Array { len: 0, .. } => None,
            Kind::Array { item, len } => self.list(name, *len, |builder, name| builder.node(item, name)),
            Kind::Record { members, .. } if node.in_files.is_transparent => self.node(&members[0].node, name),
            Kind::Record { members, variants, .. } if variants.is_empty() => self.record(node, name, members),
            Kind::Record { name: spelling, members, variants } => {
                Some(self.choice(name, &spelling.0, members, variants, &node.in_files.variant_names))
            }
        };
        self.unit = outer_unit;
        mapping
    }

    fn record(&mut self, node: &Node, name: &str, members: &[Member]) -> Option<Mapping> {
        let is_duration = node
            .stand_ins
            .first()
            .is_some_and(|rust| !rust.is_converted && rust.name == type_name::<Duration>());
        self.unit = self.unit.filter(|_| !is_duration);
        let field =
            |member: &Member| self.node(&member.node, member.node.in_files.name.unwrap_or(&member.name));
        let fields: Vec<_> = members.iter().filter_map(field).collect();
        (!fields.is_empty()).then(|| Mapping { is_duration, ..Mapping::new(name, Form::Struct(fields)) })
    }

    fn take_slot(&mut self) -> usize {
        self.next_slot += 1;
        self.next_slot - 1
    }

    fn leaf(&mut self, LeafType { scalar, form }: LeafType, name: &str) -> Option<Mapping> {
        let unit = self.unit.filter(|_| integer_limits(scalar).is_some());
        let lane = |builder: &mut Self, name: &str| {
            Mapping::new(name, Form::Scalar { slot: builder.take_slot(), scalar, unit })
        };
        match form {
            element::Form::Single => Some(lane(self, name)),
            element::Form::Packed(lanes) => self.list(name, lanes, |builder, name| Some(lane(builder, name))),
            element::Form::Complex => {
                Some(Mapping::new(name, Form::Struct(vec![lane(self, "re"), lane(self, "im")])))
            }
        }
    }

    fn list(
        &mut self,
        name: &str,
        len: usize,
        item: impl FnOnce(&mut Self, &str) -> Option<Mapping>,
    ) -> Option<Mapping> {
        let first = self.next_slot;
        let item = Box::new(item(self, Field::LIST_FIELD_DEFAULT_NAME)?);
        let slots_per_item = self.next_slot - first;
        self.next_slot = first + len * slots_per_item;
        Some(Mapping::new(name, Form::List { item, len, slots_per_item }))
    }

    fn choice(
        &mut self,
        name: &str,
        spelling: &Spelling,
        members: &[Member],
        variants: &[Variant],
        renames: &[Option<&str>],
    ) -> Mapping {
        let name_of = |(index, variant): (usize, &Variant)| {
            renames.get(index).copied().flatten().map_or_else(|| variant.name.clone(), String::from)
        };
        let variant_names: Vec<_> = variants.iter().enumerate().map(name_of).collect();
        let tag = self.take_slot();
        let mut payloads = Vec::new();
        for (variant, payload) in (0..).zip(variants.iter().map(|variant| variant.payload)) {
            let mapping =
                payload.and_then(|index| self.node(&members[index].node, &variant_names[variant as usize]));
            payloads.extend(
                mapping.map(|mapping| Mapping { presence: Presence::Payload { tag, variant }, ..mapping }),
            );
        }

        // An Arrow array has only one validity bitmap. So an `Option` whose content is itself nullable, or has no
        // columns, stays an enum.
        if *spelling == Spelling::Option
            && let [Mapping { form: Form::Struct(some), .. }] = &mut payloads[..]
            && let Some(value) = some.pop_if(|value| value.presence == Presence::Always)
        {
            return Mapping { name: name.into(), presence: Presence::Optional { tag }, ..value };
        }

        let enum_name = match spelling {
            Spelling::Derived { base, .. } => base,
            Spelling::Option => "Option",
            _ => "Result",
        };
        let mut tag_name = members[0].name.clone();
        while variant_names.contains(&tag_name) {
            tag_name.push('_');
        }
        let names = Form::Tag { slot: tag, enum_name: enum_name.into(), variants: variant_names };
        if payloads.is_empty() {
            return Mapping::new(name, names);
        }
        payloads.insert(0, Mapping::new(&tag_name, names));
        Mapping::new(name, Form::Struct(payloads))
    }
}
