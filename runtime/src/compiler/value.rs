//! A Rust value while it is being translated: a tree whose leaves are the flat form's operands.
//!
//! Values carry their own structure, so no type needs describing before it is met. An enum has only
//! the variants that it may hold, and a reference only the places that it may point to.

use std::rc::Rc;

use device_elt_ir as ir;
use smallvec::SmallVec;

use super::evaluate::Context;
use super::flat::Operand;
use super::type_name::TypeName;
use crate::element::Scalar;

pub(super) type Name = &'static str;

#[derive(Clone)]
pub(super) enum Value {
    /// A variable before its assignment, or a variant's field in a value that never has that variant.
    Unset,
    Scalar(Operand),
    Record(Rc<Record>),
    Enum(Rc<Enum>),
    Array(Rc<[Value]>),
    Table(Rc<Table>),
    Reference(Rc<Place>),
}

/// A struct, a tuple, a variant's fields, or a closure with what it captures.
#[derive(Clone)]
pub(super) struct Record {
    pub(super) ty: TypeName,
    pub(super) role: Role,
    pub(super) fields: Vec<(Name, Value)>,
}

#[derive(Clone)]
pub(super) enum Role {
    Data,
    /// A record that was built under a name other than its type's: a struct's alias, or else an imported variant.
    Aliased(Name),
    Closure(&'static ir::Closure, Rc<Context>),
    Function(&'static ir::Callee, Rc<Context>),
}

/// An enum's value. A `&str` is held as an enum too, with a variant for each text that it may be.
#[derive(Clone)]
pub(super) struct Enum {
    pub(super) ty: TypeName,
    /// A `u32` that indexes `variants`. A tag past the end means the last variant.
    pub(super) tag: Operand,
    pub(super) variants: Vec<(Name, Value)>,
}

/// A long array, which lies in buffers so that it can be indexed at run time.
pub(super) struct Table {
    pub(super) len: usize,
    /// Shaped like an item, with a buffer's number as the bits of each scalar and tag. An enum in it has the
    /// variants that any item may hold. Its tag's buffer may have a smaller type than `u32`.
    pub(super) buffers: Value,
    /// Whether a mutable variable holds the table, and so writes to its buffers. Then a read must copy it.
    pub(super) is_mutable: bool,
}

/// Where a value is. It has several targets where that is only known at run time.
pub(super) struct Place {
    /// A `u32` that indexes `targets`.
    pub(super) selector: Operand,
    pub(super) targets: SmallVec<[Target; 1]>,
}

#[derive(Clone)]
pub(super) struct Target {
    pub(super) root: Root,
    pub(super) path: Vec<Step>,
    /// The start and the length, if the target is a slice of the array that `path` leads to.
    pub(super) window: Option<[Operand; 2]>,
}

#[derive(Clone)]
pub(super) enum Root {
    /// A mutable variable: its index in the evaluator's `locals`, and a number that tells it from later
    /// variables at that index.
    Local(usize, usize),
    /// An immutable variable, or what a shared reference sees. Neither can change while the place is in use.
    Fixed(Value),
    /// An expression's result, which becomes a `Local` if it is borrowed mutably.
    Temporary(Value),
    /// One of the launch's arrays. The first step picks the row.
    Rows(usize),
    /// This thread's row of one of the launch's arrays.
    OwnRow(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Field(Name),
    Variant(Name),
    Index(Operand),
}

const POSITIONS: [Name; 32] = [
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18",
    "19", "20", "21", "22", "23", "24", "25", "26", "27", "28", "29", "30", "31",
];

/// The name of a tuple's field.
pub(super) fn position_name(index: usize) -> Name {
    POSITIONS.get(index).copied().unwrap_or_else(|| interned(&index.to_string()))
}

/// Leaks each distinct name once. The leak is bounded by the number of names in the program's types.
pub(super) fn interned(name: &str) -> Name {
    static NAMES: parking_lot::Mutex<std::collections::BTreeSet<Name>> =
        parking_lot::Mutex::new(std::collections::BTreeSet::new());
    let mut names = NAMES.lock();
    names.get(name).copied().unwrap_or_else(|| {
        let leaked = &*String::leak(name.into());
        names.insert(leaked);
        leaked
    })
}

pub(super) fn tag(index: usize) -> Operand {
    Operand::of(Scalar::U32, index as u128)
}

impl Value {
    pub(super) fn unit() -> Self {
        Self::record(TypeName::TUPLE, Vec::new())
    }

    pub(super) fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::record(TypeName::TUPLE, (0..).map(position_name).zip(items).collect())
    }

    pub(super) fn record(ty: TypeName, fields: Vec<(Name, Self)>) -> Self {
        Self::Record(Rc::new(Record { ty, role: Role::Data, fields }))
    }

    pub(super) fn variant(ty: TypeName, name: Name, fields: Vec<(Name, Self)>) -> Self {
        Self::Enum(Rc::new(Enum {
            ty,
            tag: tag(0),
            variants: vec![(name, Self::record(TypeName::TUPLE, fields))],
        }))
    }

    pub(super) fn text(text: &'static str) -> Self {
        Self::variant(TypeName::TEXT, text, Vec::new())
    }

    /// A shared reference to this value.
    pub(super) fn shared(self) -> Self {
        Place::at(Root::Fixed(self)).reference()
    }

    pub(super) fn type_name(&self) -> TypeName {
        match self {
            Self::Unset => TypeName("a value that is not set"),
            Self::Scalar(operand) => TypeName(operand.ty().rust_name()),
            Self::Record(record) => record.ty,
            Self::Enum(choice) => choice.ty,
            Self::Array(_) | Self::Table(_) => TypeName::SLICE,
            Self::Reference(_) => TypeName("&_"),
        }
    }

    pub(super) fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(record) = self else { return None };
        record.fields.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The number of items, if it is an array.
    pub(super) fn array_len(&self) -> Option<usize> {
        match self {
            Self::Array(items) => Some(items.len()),
            Self::Table(table) => Some(table.len),
            _ => None,
        }
    }

    /// The value's scalars and tags, in order, except those in tables or behind references.
    pub(super) fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        let Ok(_) = self.map_operands(&mut |operand| {
            operands.push(operand);
            Ok::<_, std::convert::Infallible>(operand)
        });
        operands
    }

    /// The same structure, with each of its [`operands`](Self::operands) replaced.
    pub(super) fn map_operands<E>(
        &self,
        replace: &mut dyn FnMut(Operand) -> Result<Operand, E>,
    ) -> Result<Self, E> {
        match self {
            Self::Scalar(operand) => replace(*operand).map(Self::Scalar),
            Self::Enum(choice) => {
                let choice = Enum { tag: replace(choice.tag)?, ..(**choice).clone() };
                Self::Enum(Rc::new(choice)).map_parts(&mut |part| part.map_operands(replace))
            }
            _ => self.map_parts(&mut |part| part.map_operands(replace)),
        }
    }

    /// The same record, enum or array, with each value that is directly inside it replaced.
    pub(super) fn map_parts<E>(&self, replace: &mut dyn FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        let mut named = |parts: &[(Name, Self)]| {
            parts.iter().map(|(name, part)| Ok((*name, replace(part)?))).collect::<Result<Vec<_>, E>>()
        };
        Ok(match self {
            Self::Record(record) => Self::Record(Rc::new(Record {
                ty: record.ty,
                role: record.role.clone(),
                fields: named(&record.fields)?,
            })),
            Self::Enum(choice) => Self::Enum(Rc::new(Enum {
                ty: choice.ty,
                tag: choice.tag,
                variants: named(&choice.variants)?,
            })),
            Self::Array(items) => Self::Array(items.iter().map(replace).collect::<Result<_, E>>()?),
            Self::Unset | Self::Scalar(_) | Self::Table(_) | Self::Reference(_) => self.clone(),
        })
    }

    /// Whether the value holds a table, other than behind a reference.
    pub(super) fn has_table(&self) -> bool {
        match self {
            Self::Table(_) => true,
            Self::Record(record) => record.fields.iter().any(|(_, field)| field.has_table()),
            Self::Enum(choice) => choice.variants.iter().any(|(_, fields)| fields.has_table()),
            Self::Array(items) => items.iter().any(Self::has_table),
            Self::Unset | Self::Scalar(_) | Self::Reference(_) => false,
        }
    }
}

impl Table {
    /// A table that nothing writes to once it is filled.
    pub(super) fn new(len: usize, buffers: Value) -> Self {
        Self { len, buffers, is_mutable: false }
    }

    /// The same buffers, as a table that is mutable or not.
    pub(super) fn with_mutability(&self, is_mutable: bool) -> Rc<Self> {
        Rc::new(Self { len: self.len, buffers: self.buffers.clone(), is_mutable })
    }
}

impl Enum {
    pub(super) fn position(&self, variant: &str) -> Option<usize> {
        self.variants.iter().position(|(name, _)| *name == variant)
    }

    /// The position here of each of `other`'s variants, if all of them are here.
    pub(super) fn positions_of(&self, other: &Self) -> Option<Vec<usize>> {
        other.variants.iter().map(|(name, _)| self.position(name)).collect()
    }
}

/// A derived `clone` would collect the targets one by one, which takes a tenth of a translation's time.
impl Clone for Place {
    fn clone(&self) -> Self {
        let targets = match &self.targets[..] {
            [only] => SmallVec::from_buf([only.clone()]),
            _ => self.targets.clone(),
        };
        Self { selector: self.selector, targets }
    }
}

impl Place {
    /// The value here, if the place is the whole of one that cannot change.
    pub(super) fn fixed_value(&self) -> Option<&Value> {
        match &self.targets[..] {
            [Target { root: Root::Fixed(value), path, window: None }] if path.is_empty() => Some(value),
            _ => None,
        }
    }

    pub(super) fn at(root: Root) -> Self {
        Self::of(Target { root, path: Vec::new(), window: None })
    }

    pub(super) fn of(target: Target) -> Self {
        Self { selector: tag(0), targets: SmallVec::from_buf([target]) }
    }

    /// The place that is one step further in. This place must not be a slice.
    pub(super) fn then(mut self, step: Step) -> Self {
        self.targets.iter_mut().for_each(|target| target.path.push(step));
        self
    }

    /// A reference to the place itself, and not to a copy: it sees later changes, and can write if the place
    /// is mutable.
    pub(super) fn reference(self) -> Value {
        Value::Reference(Rc::new(self))
    }
}
