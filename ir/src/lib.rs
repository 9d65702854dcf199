//! The form in which `device-elt`'s macros hand Rust code to its runtime. It changes with any release.
//!
//! This IR is the syntax tree with names resolved. What only rustc knows, such as a literal's type or a
//! method's body, is a [`Site`]: an index into a list that rustc fills in.

#![allow(missing_docs, reason = "most items are Rust's own constructs, under their usual names")]

mod operator;

pub use operator::{Arithmetic, Comparison};
use serde::{Deserialize, Serialize};

/// An index into the function's sites.
pub type Site = usize;
/// Numbers a function's variables, those of its closures included.
pub type Variable = usize;
/// Numbers a function's loops and labelled blocks.
pub type Label = usize;

#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// How a method takes `self`, which is also the first of `parameters`.
    pub receiver: Option<Receiver>,
    pub parameters: Vec<Pattern>,
    /// In the runtime's library: the function's one parameter is a tuple of any number of arguments.
    pub is_variadic: bool,
    pub body: Expr,
}

impl Function {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("every part has a known length")
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Expr {
    pub line: u32,
    pub kind: Box<Kind>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Kind {
    Literal(Literal, LiteralType),
    Variable(Variable),
    /// An index into the constants that the host has evaluated.
    Constant(usize),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[item; N]`. The site has the array's type.
    Repeat(Expr, Site),
    Construct(Construct),
    Range {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    Closure(Closure),
    /// A function or constructor as a value, as in `.map(f32::abs)`.
    Function(Callee),

    Field(Expr, String),
    /// `base[index]`. The sites `shared` and `mutable` may have the twins of a user's `Index` and `IndexMut`.
    Index {
        base: Expr,
        index: Expr,
        shared: Option<Site>,
        mutable: Option<Site>,
    },
    /// The site has the operand's type.
    Deref(Expr, Option<Site>),
    Borrow {
        place: Expr,
        mutable: bool,
    },

    Negate(Expr, Option<Site>),
    Not(Expr, Option<Site>),
    Arithmetic(Arithmetic, Expr, Expr, Option<Site>),
    Compare(Comparison, Expr, Expr, Option<Site>),
    And(Expr, Expr),
    Or(Expr, Expr),
    Cast(Expr, TypeSource),
    Assign(Expr, Expr),
    CompoundAssign(Arithmetic, Expr, Expr, Option<Site>),

    Call(Callee, Vec<Expr>),
    /// The receiver is as written. The runtime dereferences or borrows it as the callee needs.
    MethodCall(Callee, Expr, Vec<Expr>),
    /// A call of a closure or other value.
    CallValue(Expr, Vec<Expr>),

    Block {
        label: Option<Label>,
        statements: Vec<Statement>,
        tail: Option<Expr>,
    },
    /// `let` as a condition.
    Matches(Expr, Pattern),
    If {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    Match(Expr, Vec<Arm>),
    Loop(Label, Expr),
    For {
        label: Label,
        pattern: Pattern,
        items: Expr,
        body: Expr,
    },
    Break(Label, Option<Expr>),
    Continue(Label),
    Return(Option<Expr>),
    /// `?`. The sites have the operand's type and the function's result type.
    Try(Expr, Option<(Site, Site)>),
    /// A message and its arguments, which are evaluated in order. The message's pieces refer to them by index.
    Panic(Vec<Piece>, Vec<Expr>),
    /// `cfg!(debug_assertions)`, in the crate that has the code.
    DebugAssertions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Literal {
    Integer {
        magnitude: u128,
        negative: bool,
    },
    /// The digits as text, which are rounded once the type is known.
    Float(String),
    Bool(bool),
    Char(char),
    Text(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LiteralType {
    Known(TypeSource),
    /// As in `1 as u64`: the cast's target if it suits the literal, and otherwise `i32` or `f64`.
    CastTo(TypeSource),
    /// The type of the other operand, or of what a pattern is matched against; or else `usize`, or `f64` for a float.
    OfContext,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TypeSource {
    Primitive(String),
    Site(Site),
}

/// A struct or an enum's variant. A tuple's fields are called `0`, `1` and so on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Construct {
    pub name: Constructor,
    pub fields: Vec<(String, Expr)>,
    pub base: Option<Expr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constructor {
    /// The last segment of the constructor's path. `parent` is the segment before it.
    pub name: String,
    pub parent: Option<String>,
    /// Has the type that is built. `Option`, `Result` and the library's own types need none.
    pub site: Option<Site>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Closure {
    pub captures: Vec<Capture>,
    pub parameters: Vec<Pattern>,
    pub body: Expr,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    pub variable: Variable,
    /// If false, the closure holds a copy of the variable.
    pub by_reference: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Callee {
    /// A function that rustc has resolved. `site` says where its twin is, and `result` has the call's type.
    Resolved {
        name: String,
        site: Site,
        result: Site,
    },
    /// A free function that may be the library's. `item` has the real function's type, and so its path.
    MaybeLibrary {
        site: Site,
        item: Site,
        result: Site,
    },
    /// `from` or `into`, `try_from` or `try_into`. The site has both types, and may have a user's impl.
    Convert {
        site: Site,
        fallible: bool,
    },
    /// `Default::default`. The site has the default value, which the host makes.
    Default(Site),
    Constructor(Constructor),
    /// In the library: a method, found by its receiver's value.
    Dynamic(String),
    /// In the library: a family and one of its functions.
    Library(String, String),
    /// In the library: an operation of the compiler's own.
    Intrinsic(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Statement {
    Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
    Expr(Expr),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Pattern {
    Wild,
    Bind {
        variable: Variable,
        mutable: bool,
        by_reference: bool,
        inner: Option<Box<Pattern>>,
    },
    /// A literal or a constant.
    Equal(Expr),
    Range {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    /// A struct or variant without fields, by the last segment of its path.
    Unit(String),
    /// A struct or variant, with the last segment of its path, or a tuple.
    Fields(Option<String>, Vec<(Position, Pattern)>),
    /// `rest` is the pattern of the `..`, if there is one.
    Slice {
        before: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
        after: Vec<Pattern>,
    },
    Reference(Box<Pattern>),
    Either(Vec<Pattern>),
    /// Dereferences the value until it is behind this many references, as a declared type does.
    Coerce(Box<Pattern>, usize),
    /// Like `Coerce`, where only the site knows the declared type.
    CoerceTo(Box<Pattern>, Site),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Position {
    Named(String),
    /// A field after a `..`, counted from the end: 1 is the last field.
    FromEnd(usize),
}

/// A part of a panic's message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    Argument(usize, Style),
}

/// What is kept of a format specification. Widths and signs are left out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Style {
    pub debug: bool,
    pub hexadecimal: bool,
    pub alternate: bool,
    pub precision: Option<usize>,
}

/// The FNV-1a hash of a function's name. As a const argument, it says which function's twin an impl holds.
pub const fn name_number(name: &str) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut index = 0;
    while index < name.len() {
        hash = (hash ^ name.as_bytes()[index] as u64).wrapping_mul(0x100_0000_01b3);
        index += 1;
    }
    hash
}
