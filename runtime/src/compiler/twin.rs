//! What the macros hand over for one function. None of it is trusted.

use std::any::type_name;
use std::cmp::Ordering;
use std::sync::LazyLock;

use device_elt_ir as ir;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::sites::HasTwin;
use super::type_name::TypeName;
use crate::element::{DeviceElt, Node, write_value};

/// A function's IR, with what rustc and the host have filled in.
pub struct Twin {
    pub(super) code: &'static [u8],
    pub(super) file: &'static str,
    pub(super) checks_overflow: bool,
    pub(super) self_type: TypeName,
    pub(super) sites: Vec<Site>,
    pub(super) constants: Vec<Constant>,
    /// The trait's name, if this twin only stands in for a method of an impl without `#[device_fn]`.
    pub(super) unmarked_trait: Option<&'static str>,
}

impl Twin {
    /// A twin without sites or constants yet.
    pub fn new(code: &'static [u8], file: &'static str, checks_overflow: bool) -> Self {
        let self_type = TypeName::UNIT;
        Self {
            code,
            file,
            checks_overflow,
            self_type,
            sites: Vec::new(),
            constants: Vec::new(),
            unmarked_trait: None,
        }
    }

    /// Stands in for a method of the trait `name`, whose impl for `T` has no twins.
    pub fn unmarked<T: ?Sized>(name: &'static str) -> Self {
        Self { unmarked_trait: Some(name), ..Self::new(&[], "", false).of::<T>() }
    }

    /// Makes this the twin of a method of `T`.
    pub fn of<T: ?Sized>(self) -> Self {
        Self { self_type: TypeName::of::<T>(), ..self }
    }

    /// Adds the next constant.
    pub fn constant(&mut self, constant: Constant) {
        self.constants.push(constant);
    }
}

/// One thing that rustc has found out.
#[derive(Clone)]
pub struct Site(pub(super) Finding);

#[derive(Clone)]
pub(super) enum Finding {
    Type {
        name: TypeName,
        needs_drop: bool,
    },
    Element {
        ty: ElementType,
        needs_drop: bool,
    },
    Twin(fn() -> Twin),
    /// The library has the callee, for this `Self`.
    Library(TypeName),
    /// A standard trait's `Self` and its parameter, and what is known of the impl for those two types.
    Probe {
        this: TypeName,
        other: TypeName,
        twin: Option<fn() -> Twin>,
        on_host: Option<HostComparison>,
    },
    Default(fn() -> Constant),
}

#[derive(Clone, Copy)]
pub struct ElementType {
    pub(super) name: TypeName,
    pub(super) describe: fn() -> Node,
}

impl ElementType {
    pub(crate) fn of<T: DeviceElt>() -> Self {
        Self { name: TypeName::of::<T>(), describe: T::describe }
    }

    pub(crate) fn is_integer(self) -> bool {
        self.name.scalar().is_some_and(|scalar| scalar.is_integer())
    }
}

/// A type's own `==` or `partial_cmp`, over two rows. It gives `None` if either is no valid value.
#[derive(Clone, Copy)]
pub(super) struct HostComparison {
    pub(super) ty: ElementType,
    pub(super) compare: fn([&[u8]; 2]) -> Option<Option<Ordering>>,
}

/// A value that the host has evaluated.
pub struct Constant(pub(super) Data);

pub(super) enum Data {
    /// An element, as the bytes of its leaves end to end.
    Element(ElementType, Vec<u8>),
    Reference(Box<Data>),
    Items(Vec<Data>),
    Text(&'static str),
}

impl Data {
    pub(super) fn element<T: DeviceElt>(value: &T) -> Self {
        let mut row = vec![0; T::ROW_BYTES];
        write_value(value, &mut row);
        Self::Element(ElementType::of::<T>(), row)
    }
}

/// A user's impl of a standard trait's method, for code that has no site for the type and meets it only as a
/// value: inside another type, behind a generic parameter, or in the library.
pub struct StandardImpl {
    method: u64,
    this: &'static str,
    other: &'static str,
    twin: fn() -> Twin,
}

impl StandardImpl {
    /// `Other` is the trait's parameter, or else `This`.
    pub fn new<const METHOD: u64, This: HasTwin<METHOD, Other> + ?Sized, Other: ?Sized>() -> Self {
        Self { method: METHOD, this: type_name::<This>(), other: type_name::<Other>(), twin: This::__twin }
    }

    pub(super) fn find(method: &str, this: TypeName, other: TypeName) -> Option<fn() -> Twin> {
        static ALL: LazyLock<Vec<StandardImpl>> =
            LazyLock::new(|| inventory::iter::<Registered>().map(|registered| registered.0()).collect());
        let wanted = (ir::name_number(method), this.0, other.0);
        ALL.iter().find(|known| (known.method, known.this, known.other) == wanted).map(|known| known.twin)
    }
}

/// An entry of the registry of [`StandardImpl`]s.
pub struct Registered(pub fn() -> StandardImpl);

inventory::collect!(Registered);

/// Decodes each function's IR once, and leaks it. The leak is bounded by the number of functions in the program.
pub(super) fn decoded(code: &'static [u8]) -> Option<&'static ir::Function> {
    type Known = FxHashMap<(usize, usize), &'static ir::Function>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock();
    let key = (code.as_ptr().addr(), code.len());
    if let Some(function) = known.get(&key) {
        return Some(function);
    }
    let function = &*Box::leak(Box::new(ir::Function::decode(code)?));
    known.insert(key, function);
    Some(function)
}
