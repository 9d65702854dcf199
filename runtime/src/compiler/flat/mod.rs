//! The flat form: scalar instructions in basic blocks, with no calls, structs or references left.
//!
//! Safety rests on this folder, and on the test that `evaluate/arithmetic.rs` puts before each integer division.
//! `check` refuses each instruction that is ill-typed or touches what
//! its array does not allow, and `print` guards every index that `bounds` has not proved, so no twin can race
//! or leave its bounds.

mod bounds;
mod build;
mod check;
mod counted;
mod defer;
mod fetch;
mod fold;
mod hide;
mod item;
mod loops;
mod parameters;
mod predicate;
mod print;
mod prune;
mod roll;
mod select;
mod simplify;
mod spelling;
mod unit;
mod unroll;

use std::rc::Rc;

use device_elt_ir::{Arithmetic, Comparison};
use smallvec::SmallVec;

pub(super) use self::build::{Builder, Mark};
pub(crate) use self::parameters::{Parameters, Source};
pub(crate) use self::unit::Printed;
pub(super) use self::unit::print;
use crate::element::{Layout, Scalar};

/// An element with more scalars than this is *wide*, and so is a function that stores more. For these, code is written
/// so that it compiles quickly.
pub(super) const MAX_NARROW_SCALARS: usize = 64;

pub(super) type BlockId = usize;
pub(super) type BufferId = usize;

/// The error says why an instruction is refused.
pub(super) type Checked<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variable {
    pub(super) ty: Scalar,
    number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    /// A constant's bits, extended with zeros.
    Constant(Scalar, u128),
    Variable(Variable),
    /// A scalar at this offset among the bytes of the captured values.
    Captured(Scalar, usize),
    /// The number of rows of an array.
    Length(usize),
    /// The row that this thread works on.
    Row,
    /// A scalar of one of the items that the function takes: the item, and the scalar's position in it.
    Item(Scalar, usize, usize),
    /// A scalar that `fetch` has loaded: the index of its column among the fetched columns, and its lane.
    Fetched(Scalar, usize, usize),
}

impl Operand {
    pub(super) fn ty(self) -> Scalar {
        match self {
            Self::Constant(ty, _) | Self::Captured(ty, _) | Self::Item(ty, ..) | Self::Fetched(ty, ..) => ty,
            Self::Variable(variable) => variable.ty,
            Self::Length(_) | Self::Row => Scalar::Usize,
        }
    }

    /// Keeps as many of `bits` as the type has.
    pub(super) fn of(ty: Scalar, bits: u128) -> Self {
        Self::Constant(ty, bits & ty.mask())
    }

    pub(super) fn index(index: usize) -> Self {
        Self::Constant(Scalar::Usize, index as u128)
    }

    pub(super) fn flag(flag: bool) -> Self {
        Self::Constant(Scalar::Bool, flag.into())
    }

    fn variable(self) -> Option<Variable> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }

    pub(super) fn bits(self) -> Option<u128> {
        if let Self::Constant(_, bits) = self { Some(bits) } else { None }
    }
}

/// Each operation is defined for all operands, except integer division, which the evaluator guards. Integers
/// wrap, and a shift takes its count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Copy,
    /// A copy of an integer whose value the C++ compiler does not learn. It cannot unroll a loop up to it, for one.
    Opaque,
    Arithmetic(Arithmetic),
    /// The product of two `u64`s that are known to fit 32 bits.
    WideningMul,
    /// Whether the sum, difference or product of two integers overflows.
    Overflows(Arithmetic),
    Compare(Comparison),
    Negate,
    Not,
    Select,
    /// Rust's `as`, which also takes 16-bit floats to and from `f32`.
    Cast(Scalar),
    Reinterpret(Scalar),
    /// One of [`MATHS`], on floats of one type.
    Maths(&'static str),
    /// One of [`BIT_FUNCTIONS`], on an integer. It gives an integer of the same type.
    Bits(&'static str),
}

/// The functions of C's maths library, and how many operands each takes.
pub(super) const MATHS: &[(&str, usize)] = &[
    ("acos", 1),
    ("acosh", 1),
    ("asin", 1),
    ("asinh", 1),
    ("atan", 1),
    ("atan2", 2),
    ("atanh", 1),
    ("cbrt", 1),
    ("ceil", 1),
    ("copysign", 2),
    ("cos", 1),
    ("cosh", 1),
    ("exp", 1),
    ("exp2", 1),
    ("expm1", 1),
    ("fabs", 1),
    ("floor", 1),
    ("fma", 3),
    ("fmax", 2),
    ("fmin", 2),
    ("hypot", 2),
    ("log", 1),
    ("log10", 1),
    ("log1p", 1),
    ("log2", 1),
    ("pow", 2),
    ("rint", 1),
    ("round", 1),
    ("sin", 1),
    ("sinh", 1),
    ("sqrt", 1),
    ("tan", 1),
    ("tanh", 1),
    ("trunc", 1),
];

/// Functions of `support.cuh`.
pub(super) const BIT_FUNCTIONS: &[&str] = &["count_ones", "leading_zeros", "reverse_bits"];

/// The atomic functions of `support.cuh`, and how many operands each takes. Each gives the old value.
pub(super) const ATOMICS: &[(&str, usize)] = &[
    ("atomic_load", 0),
    ("atomic_swap", 1),
    ("atomic_add", 1),
    ("atomic_min", 1),
    ("atomic_max", 1),
    ("atomic_and", 1),
    ("atomic_or", 1),
    ("atomic_xor", 1),
    ("atomic_compare_exchange", 2),
];

#[derive(Clone)]
pub(super) enum Address {
    Buffer {
        buffer: BufferId,
        index: Operand,
    },
    Column(Cell),
    /// One scalar of an item of a pass: the scalar at `positions[pick]`.
    Item {
        role: ItemRole,
        positions: Rc<[usize]>,
        pick: Operand,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ItemRole {
    /// The first or second item that the function takes.
    Given(usize),
    Result,
}

/// One scalar of an array.
#[derive(Clone)]
pub(super) struct Cell {
    pub(super) array: usize,
    /// The scalar is in the leaf `leaves[pick]`. There are several leaves where an array inside the element
    /// is indexed at run time.
    pub(super) leaves: Rc<[usize]>,
    pub(super) pick: Operand,
    pub(super) lane: usize,
    /// `None` for the thread's own row.
    pub(super) row: Option<Operand>,
    /// Whether `row` is proved to be below the array's length.
    is_in_bounds: bool,
}

#[derive(Clone)]
enum Instruction {
    Set(Variable, Operation, SmallVec<[Operand; 3]>),
    Load(Variable, Address),
    Store(Address, Operand),
    /// A store that happens only if the first operand is true, and takes no branch.
    StoreIf(Operand, Cell, Operand),
    Atomic(Variable, &'static str, Cell, SmallVec<[Operand; 3]>),
    Fence,
    /// Starts each round of a loop.
    Loop(LoopKind),
}

#[derive(Clone, Copy, PartialEq)]
enum LoopKind {
    /// The C++ compiler must be kept from assuming that the loop ends.
    MayBeEndless,
    /// The loop is proved to end.
    Counted,
    /// The loop is proved to end, and the C++ compiler is told to unroll it.
    Unrolled,
    /// The loop ends, and NVIDIA's assembler is told not to unroll it.
    Rolled,
}

#[derive(Clone, Default)]
pub(super) enum Exit {
    Jump(BlockId),
    Branch(Operand, [BlockId; 2]),
    /// The index of the panic's site, and the numbers in its message, each a `u64`.
    Panic(usize, Vec<Operand>),
    Return,
    /// The row yields nothing.
    #[default]
    Skip,
}

#[derive(Default)]
struct Block {
    instructions: Vec<Instruction>,
    exit: Exit,
}

/// Storage for a long array inside a value. A buffer holds the same scalar of each of the array's items.
pub(super) struct Buffer {
    ty: Scalar,
    len: usize,
    contents: Contents,
}

pub(super) enum Contents {
    /// The thread's own memory, which starts as zeros.
    Local,
    Constant(Vec<u128>),
    /// Offsets among the bytes of the captured values.
    Captured(Vec<usize>),
    /// The buffer stands for columns or for an item's scalars. An index into it is added to this address's `pick`.
    AliasOf(Address),
}

/// What a kernel may do with an array. A launch makes sure that columns which are written overlap no others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// The array has a row for each thread, and is only read.
    ReadOwn,
    /// The array has a row for each thread, which only that thread reads and writes.
    WriteOwn,
    ReadAny,
    Atomic,
    /// The array has a row for each result, which only that result's `consume` writes.
    Output,
    /// Each thread sees only its own list among the rows: the array's length is that of the list, and a row
    /// is an index into it.
    ReadList(Spacing),
    WriteList(Spacing),
}

/// Where a thread's own list lies. A launch makes sure that the lists are in bounds, and do not overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spacing {
    /// The list is the rows `offsets[thread]..offsets[thread + 1]`, where `offsets` names an array of `usize`.
    EndToEnd { offsets: usize },
    /// Item `k` is at row `k * threads + thread`. `room` is the offset of a captured `usize`, the most items
    /// that a list has. Without an array of `lens`, each list has that many.
    Interleaved { room: usize, lens: Option<usize> },
}

impl Access {
    pub(crate) fn writes(self) -> bool {
        !matches!(self, Self::ReadOwn | Self::ReadAny | Self::ReadList(_))
    }

    fn spacing(self) -> Option<Spacing> {
        if let Self::ReadList(spacing) | Self::WriteList(spacing) = self { Some(spacing) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub(crate) layout: &'static Layout,
    pub(crate) access: Access,
}

/// The job that a function has in its kernel. The job settles which rows the function may touch as its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Gives the item of a row of the sources. It is called once for each row.
    Produce,
    Identity,
    /// Gives the total of two items, and has no row.
    Combine,
    /// Stores an item in a row of the output. It is called once for each such row.
    Consume,
    ConsumeNothing,
}

/// In C++, a function returns false if it has skipped the row or panicked.
pub(super) struct Function {
    role: Role,
    blocks: Vec<Block>,
}

impl Function {
    /// How many scalars of rows and items the function stores, one by one.
    fn result_stores(&self) -> usize {
        self.instructions().filter(|instruction| instruction.stores_a_result()).count()
    }

    fn is_wide(&self) -> bool {
        self.result_stores() > MAX_NARROW_SCALARS
    }
}

impl Scalar {
    pub(super) fn is_integer(self) -> bool {
        use Scalar::*;
        self.is_signed() || matches!(self, U8 | U16 | U32 | U64 | U128 | Usize)
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128 | Self::Isize)
    }

    /// `f32` or `f64`.
    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub(super) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    pub(super) fn bit_count(self) -> u32 {
        if self == Self::Bool { 1 } else { 8 * self.size() as u32 }
    }

    pub(super) fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bit_count())
    }

    /// The bits of an integer type's least and greatest value.
    pub(super) fn limits(self) -> [u128; 2] {
        if self.is_signed() { [self.mask() / 2 + 1, self.mask() / 2] } else { [0, self.mask()] }
    }

    /// The unsigned integer of the same size.
    pub(super) fn unsigned(self) -> Self {
        match self.size() {
            _ if matches!(self, Self::Isize | Self::Usize) => Self::Usize,
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            8 => Self::U64,
            _ => Self::U128,
        }
    }

    /// Extends the sign of a signed type's bits.
    pub(super) fn extend(self, bits: u128) -> i128 {
        let unused = if self.is_signed() { 128 - self.bit_count() } else { 0 };
        (bits << unused).cast_signed() >> unused
    }

    /// The value of an `f32`'s or `f64`'s bits.
    pub(super) fn float(self, bits: u128) -> f64 {
        if self == Self::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }
}

impl Cell {
    pub(super) fn new(
        array: usize,
        leaves: Rc<[usize]>,
        pick: Operand,
        lane: usize,
        row: Option<Operand>,
    ) -> Self {
        Self { array, leaves, pick, lane, row, is_in_bounds: false }
    }

    fn operands(&self) -> impl Iterator<Item = Operand> {
        self.row.into_iter().chain([self.pick])
    }
}

impl Address {
    /// An address that picks the first of `positions`.
    pub(super) fn in_item(role: ItemRole, positions: Rc<[usize]>) -> Self {
        Self::Item { role, positions, pick: Operand::index(0) }
    }

    /// The operand that chooses among the address's places.
    fn pick_mut(&mut self) -> &mut Operand {
        match self {
            Self::Buffer { index: pick, .. } | Self::Item { pick, .. } | Self::Column(Cell { pick, .. }) => {
                pick
            }
        }
    }

    fn operands(&self) -> SmallVec<[Operand; 3]> {
        match self {
            Self::Buffer { index, .. } | Self::Item { pick: index, .. } => smallvec::smallvec![*index],
            Self::Column(cell) => cell.operands().collect(),
        }
    }
}

impl Instruction {
    fn copy(variable: Variable, value: Operand) -> Self {
        Self::Set(variable, Operation::Copy, smallvec::smallvec![value])
    }

    fn result(&self) -> Option<Variable> {
        match self {
            Self::Set(result, ..) | Self::Load(result, _) | Self::Atomic(result, ..) => Some(*result),
            Self::Store(..) | Self::StoreIf(..) | Self::Fence | Self::Loop(_) => None,
        }
    }

    /// Whether the instruction stores a scalar of a row or of an item.
    fn stores_a_result(&self) -> bool {
        matches!(self, Self::Store(Address::Column(_) | Address::Item { .. }, _))
    }

    /// The cell that the instruction loads or stores, if its address is in a column.
    fn cell(&self) -> Option<&Cell> {
        match self {
            Self::Load(_, Address::Column(cell))
            | Self::Store(Address::Column(cell), _)
            | Self::StoreIf(_, cell, _) => Some(cell),
            _ => None,
        }
    }

    fn operands(&self) -> SmallVec<[Operand; 3]> {
        match self {
            Self::Set(_, _, operands) => operands.clone(),
            Self::Load(_, address) => address.operands(),
            Self::Store(address, value) => address.operands().into_iter().chain([*value]).collect(),
            Self::StoreIf(condition, cell, value) => cell.operands().chain([*condition, *value]).collect(),
            Self::Atomic(_, _, cell, operands) => cell.operands().chain(operands.iter().copied()).collect(),
            Self::Fence | Self::Loop(_) => SmallVec::new(),
        }
    }
}

impl Exit {
    fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Panic(_, operands) => operands,
            Self::Jump(_) | Self::Return | Self::Skip => &[],
        }
    }
}
