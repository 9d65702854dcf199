//! An element type as Rust code sees it, and where each of its scalars is stored.
//!
//! A *template* is a value of the type in which each operand is a [`Marker`] that says where that scalar is
//! stored. To load an element, each marker is replaced with the scalar that it names.

use std::rc::Rc;

use super::flat::Operand;
use super::library;
use super::type_name::TypeName;
use super::value::{Enum, Name, Value, interned};
use crate::element::{Form, Kind, LeafType, Node, Scalar, Spelling, StandIn};

/// The one field of a value that the user's `stored_as` converts. No Rust code can name it.
pub(super) const CONVERTED: Name = "(stored form)";

/// Where one scalar of an element is stored.
#[derive(Clone, Copy)]
pub(super) struct Marker {
    pub(super) ty: Scalar,
    pub(super) leaf: usize,
    pub(super) lane: usize,
    /// The scalar's offset among the bytes of a row.
    pub(super) offset: usize,
}

impl Marker {
    pub(super) fn operand(self) -> Operand {
        Operand::Constant(self.ty, (self.offset as u128) << 64 | (self.leaf as u128) << 2 | self.lane as u128)
    }

    /// Unpacks the marker in `operand`, which must be from a template.
    pub(super) fn of(operand: Operand) -> Self {
        let bits = operand.bits().unwrap_or_default();
        Self {
            ty: operand.ty(),
            leaf: bits as usize >> 2,
            lane: bits as usize & 3,
            offset: (bits >> 64) as usize,
        }
    }

    /// The scalar's value in `row`, or zero if the row is too short.
    pub(super) fn read(self, row: &[u8]) -> Operand {
        let mut bytes = [0; 16];
        if let Some(stored) = row.get(self.offset..self.offset + self.ty.size()) {
            bytes[..stored.len()].copy_from_slice(stored);
        }
        Operand::of(self.ty, u128::from_le_bytes(bytes))
    }
}

/// What the declaration of a struct or enum says, and its values do not.
#[derive(Default)]
pub(super) struct Declaration {
    /// A struct's stored fields, in order.
    pub(super) fields: Vec<Name>,
    /// Each variant, with its discriminant and its stored fields.
    pub(super) variants: Vec<(Name, i128, Vec<Name>)>,
}

pub(super) struct Template {
    pub(super) value: Value,
    pub(super) row_bytes: usize,
    /// The declaration of each struct and enum in the element, by the type's path.
    pub(super) declarations: Vec<(Name, Declaration)>,
    leaf_count: usize,
}

impl Template {
    pub(super) fn new(node: &Node) -> Self {
        let mut template =
            Self { value: Value::Unset, row_bytes: 0, declarations: Vec::new(), leaf_count: 0 };
        template.value = template.add(node);
        template
    }

    fn add(&mut self, node: &Node) -> Value {
        // Device code reaches through a box, as through a reference, and so sees only what it holds.
        let is_box =
            |stand_in: &StandIn| !stand_in.is_converted && TypeName(stand_in.name).crate_name() == "alloc";
        let stand_ins: Vec<_> = node.stand_ins.iter().filter(|stand_in| !is_box(stand_in)).collect();
        let stored = match &node.kind {
            Kind::Leaf(ty) => self.add_leaf(*ty),
            Kind::Array { item, len } => Value::Array((0..*len).map(|_| self.add(item)).collect()),
            Kind::Record { name, members, variants } => {
                let ty = match (&name.0, stand_ins.first()) {
                    (_, Some(StandIn { name, is_converted: false })) if !is_wrapper(TypeName(name)) => {
                        TypeName(name)
                    }
                    (Spelling::Derived { rust, .. }, _) => TypeName(rust),
                    (Spelling::Option, _) => TypeName::OPTION,
                    (Spelling::Result, _) => TypeName::RESULT,
                    (Spelling::Tuple | Spelling::Payload { .. }, _) => TypeName::TUPLE,
                };
                let fields =
                    members.iter().map(|member| (interned(&member.name), self.add(&member.node))).collect();
                self.add_record(ty, fields, variants)
            }
        };
        stand_ins.into_iter().fold(stored, |stored, rust| self.stand_in(stored, rust))
    }

    /// Gives `stored` the structure of the Rust type that it stands for.
    fn stand_in(&mut self, stored: Value, stand_in: &StandIn) -> Value {
        let ty = TypeName(stand_in.name);
        if stand_in.is_converted {
            return Value::record(ty, vec![(CONVERTED, stored)]);
        }
        if let Some(field) = wrapped_field(ty) {
            return Value::record(ty, vec![(field, stored)]);
        }
        match library::real_fields(ty, &stored) {
            Some(fields) => self.add_record(ty, fields, &[]),
            None => stored,
        }
    }

    fn add_record(
        &mut self,
        ty: TypeName,
        fields: Vec<(Name, Value)>,
        variants: &[crate::element::Variant],
    ) -> Value {
        let names = |fields: &[(Name, Value)]| fields.iter().map(|(name, _)| *name).collect::<Vec<_>>();
        let Some((_, Value::Scalar(tag))) = fields.first().filter(|_| !variants.is_empty()) else {
            self.declarations.push((ty.path(), Declaration { fields: names(&fields), variants: Vec::new() }));
            return Value::record(ty, fields);
        };
        let mut choice = Enum { ty, tag: *tag, variants: Vec::new() };
        let mut declaration = Declaration::default();
        for variant in variants {
            let name = interned(&variant.name);
            let payload = variant.payload.map_or_else(Value::unit, |member| fields[member].1.clone());
            let field_names =
                if let Value::Record(record) = &payload { names(&record.fields) } else { Vec::new() };
            declaration.variants.push((name, variant.discriminant, field_names));
            choice.variants.push((name, payload));
        }
        self.declarations.push((ty.path(), declaration));
        Value::Enum(Rc::new(choice))
    }

    fn add_leaf(&mut self, ty: LeafType) -> Value {
        let lane = |lane: usize| {
            let offset = self.row_bytes + lane * ty.scalar.size();
            Value::Scalar(Marker { ty: ty.scalar, leaf: self.leaf_count, lane, offset }.operand())
        };
        let value = match ty.form {
            Form::Single => lane(0),
            Form::Complex => {
                let parts = vec![("re", lane(0)), ("im", lane(1))];
                self.add_record(library::type_called("Complex"), parts, &[])
            }
            Form::Packed(lanes) => {
                let lanes = Value::Array((0..lanes).map(lane).collect());
                Value::record(TypeName::of::<crate::element::Packed<(), 0>>(), vec![("0", lanes)])
            }
        };
        self.leaf_count += 1;
        self.row_bytes += ty.size();
        value
    }
}

/// The one field of each built-in type that is stored as what it holds.
fn wrapped_field(ty: TypeName) -> Option<Name> {
    match (ty.crate_name(), ty.ident()) {
        ("core", "Wrapping" | "Saturating" | "Reverse") => Some("0"),
        ("core", "NonZero") | ("nalgebra", "Unit") => Some("value"),
        ("core", "Ipv4Addr" | "Ipv6Addr") => Some("bits"),
        ("nalgebra", "OPoint") => Some("coords"),
        ("nalgebra", "Rotation") => Some("matrix"),
        ("nalgebra", "Translation") => Some("vector"),
        _ => None,
    }
}

fn is_wrapper(ty: TypeName) -> bool {
    wrapped_field(ty).is_some()
}

/// The template of an array that is seen as atomics.
pub(super) fn atomic(template: &Value) -> Value {
    match template {
        Value::Scalar(_) => Value::record(TypeName("Atomic"), vec![("cell", template.clone())]),
        Value::Record(_) => {
            let lanes = template.operands().into_iter().map(|lane| atomic(&Value::Scalar(lane)));
            Value::record(TypeName("AtomicVector"), vec![("lanes", Value::Array(lanes.collect()))])
        }
        Value::Array(items) => Value::Array(items.iter().map(atomic).collect()),
        _ => Value::Unset,
    }
}
