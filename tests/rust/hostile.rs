//! Twins, captures and elements that are written by hand, in safe code, and lie.

use device_elt::__private::twin::{__Capture, __Captured, __ClosureTypes, __Inputs, __Twin, __borrowed};
use device_elt::__private::*;
use device_elt::{Device, DeviceArray, DeviceElt, Result, device};
use device_elt_ir::{self as ir, Callee, Kind, Literal, LiteralType, Pattern, TypeSource};

use crate::support::*;

fn node(kind: Kind) -> ir::Expr {
    ir::Expr { line: 1, kind: Box::new(kind) }
}

fn number(magnitude: u128, ty: &str) -> ir::Expr {
    let ty = LiteralType::Known(TypeSource::Primitive(ty.into()));
    node(Kind::Literal(Literal::Integer { magnitude, negative: false }, ty))
}

fn intrinsic<const N: usize>(name: &str, arguments: [ir::Expr; N]) -> ir::Expr {
    node(Kind::Call(Callee::Intrinsic(name.into()), arguments.into()))
}

/// The closure's parameter.
fn item() -> ir::Expr {
    node(Kind::Variable(0))
}

/// What the closure captures.
fn captured() -> ir::Expr {
    node(Kind::Variable(1))
}

fn dereferenced(reference: ir::Expr) -> ir::Expr {
    node(Kind::Deref(reference, None))
}

/// `*reference = value`.
fn store(reference: ir::Expr, value: ir::Expr) -> ir::Expr {
    node(Kind::Assign(dereferenced(reference), value))
}

fn encoded(body: ir::Expr) -> &'static [u8] {
    let bind = |variable| Pattern::Bind { variable, mutable: false, by_reference: false, inner: None };
    let parameters = vec![bind(0), bind(1)];
    ir::Function { name: "forged".into(), receiver: None, parameters, is_variadic: false, body }
        .encode()
        .leak()
}

/// A closure with this code, which captures one variable and claims to give a `$result`.
macro_rules! forged {
    ($captured:expr, $result:ty, $code:expr) => {{
        let code = $code;
        let (captures, types) = __ClosureTypes::of((__borrowed(&$captured), ()));
        types.closure_of_1(captures, &|_| <$result>::default(), move || __Twin::new(code, file!(), false))
    }};
}

/// Runs `body` for each row of one array, with another captured. Gives both arrays afterwards.
fn run(body: ir::Expr) -> Result<[Vec<u32>; 2]> {
    // A device keeps the first kernel of each chain, and so each body needs a new one.
    let device = device();
    let mut own = upload(&device, &[1u32, 2, 3]);
    let shared = upload(&device, &[10u32, 20]);
    own.iter_mut().for_each(forged!(shared, (), encoded(body)))?;
    Ok([own.to_vec()?, shared.to_vec()?])
}

#[test]
fn a_twin_by_hand_that_tells_the_truth_runs() {
    let second = dereferenced(intrinsic("element", [captured(), number(1, "usize")]));
    assert_eq!(run(store(item(), second)).unwrap(), [vec![20; 3], vec![10, 20]]);
}

#[test]
fn a_twin_cannot_write_what_other_rows_read() {
    let first = || intrinsic("element", [captured(), number(0, "usize")]);
    assert_error(run(store(first(), number(7, "u32"))), &["would race"]);
    assert_error(run(intrinsic("atomic_add", [first(), number(7, "u32")])), &["an atomic"]);

    let array = upload(&device(), &[1u32]);
    let overwrite = encoded(store(item(), number(7, "u32")));
    assert_error(array.iter().for_each(forged!(0u8, (), overwrite)), &["would race"]);
}

#[test]
fn a_twin_cannot_reach_another_row_from_its_own() {
    let neighbour = intrinsic("element", [item(), number(1, "usize")]);
    assert_error(run(store(neighbour, number(7, "u32"))), &["`u32`", "an array"]);
}

#[test]
fn a_twin_cannot_use_atomics_as_plain_numbers() {
    let device = device();
    let mut counts = upload(&device, &[0u32]);
    let shared = counts.as_atomic();
    let cell = node(Kind::Field(intrinsic("element", [captured(), number(0, "usize")]), "cell".into()));
    let overwrite = encoded(node(Kind::Assign(cell, number(7, "u32"))));
    assert_error(device.indices(9).for_each(forged!(shared, (), overwrite)), &["would race"]);
}

#[test]
fn an_index_that_skips_its_check_reads_zero() {
    for index in [2, 1 << 40, u64::MAX.into()] {
        let widened = intrinsic("subslice", [captured(), number(0, "usize"), number(index, "usize")]);
        let stray = dereferenced(intrinsic("element", [widened, number(index, "usize")]));
        assert_eq!(run(store(item(), stray)).unwrap()[0], [0; 3]);
    }
}

#[test]
fn a_twin_that_lies_about_its_types_is_refused() {
    assert_error(run(store(item(), number(7, "u128"))), &["u128", "u32"]);
    assert_error(run(store(item(), node(Kind::Array(vec![number(7, "u32")])))), &["`u32` to store"]);
    assert_error(run(store(item(), captured())), &["a slice"]);
    let narrow = encoded(number(7, "u8"));
    assert_error(device().indices(9).map(forged!(0u8, u64, narrow)).collect(), &["u8", "u64"]);
}

#[test]
fn a_twin_cannot_put_its_own_text_into_the_kernel() {
    assert_error(run(intrinsic("exit(1); sqrt", [number(7, "u32")])), &["malformed", "no intrinsic"]);
    assert_error(run(number(7, "int*")), &["casts only to numbers"]);
}

#[test]
fn a_twin_that_names_what_it_lacks_is_refused() {
    let lacking = [
        Kind::Variable(9),
        Kind::Constant(0),
        Kind::Break(3, None),
        Kind::Call(Callee::Default(5), Vec::new()),
        Kind::Call(Callee::Library("Slice".into(), "len".into()), Vec::new()),
    ];
    lacking.into_iter().for_each(|kind| assert_error(run(node(kind)), &["malformed"]));
    assert_error(device().indices(9).for_each(forged!(0u8, (), &[0xffu8; 9])), &["cannot be read"]);
}

/// Adds nothing to the launch, and claims that a slice is among its arrays at this index.
struct ClaimedSlice(usize);

impl __Capture<()> for ClaimedSlice {
    type Seen = &'static [u32];
    type SeenBehindReference = Self::Seen;
    const IS_REFERENCE: bool = true;

    fn add_to<'a>(&'a self, _: &mut __Inputs<'a>) -> Result<__Captured> {
        Ok(__Captured::Slice(self.0))
    }
}

#[test]
fn a_capture_cannot_claim_an_array_that_is_written_or_missing() {
    for (index, reason) in [(0, "would race"), (1, "would race"), (2, "does not have")] {
        let mut array = upload(&device(), &[1u32, 2]);
        let claimed = ClaimedSlice(index);
        assert_error(array.iter_mut().map(device!(|own| *own + claimed[0])).collect(), &[reason]);
    }
}

/// Is one of two arrays, whatever the kernel was compiled for.
enum Fickle {
    Wide(DeviceArray<u64>),
    Narrow(DeviceArray<u8>),
    Absent,
}

impl __Capture<()> for Fickle {
    type Seen = &'static [u64];
    type SeenBehindReference = Self::Seen;
    const IS_REFERENCE: bool = true;

    fn add_to<'a>(&'a self, inputs: &mut __Inputs<'a>) -> Result<__Captured> {
        match self {
            Self::Wide(array) => array.add_to(inputs),
            Self::Narrow(array) => array.add_to(inputs),
            Self::Absent => Ok(__Captured::Slice(0)),
        }
    }
}

#[test]
fn a_capture_cannot_change_its_array_after_the_first_launch() {
    let device = device();
    let sum = |fickle: Fickle| device.indices(2).map(device!(|i| fickle[i])).sum();
    assert_eq!(sum(Fickle::Wide(upload(&device, &[1, 2]))).unwrap(), 3);
    assert_error(sum(Fickle::Narrow(upload(&device, &[1, 2]))), &["other arrays"]);
    assert_error(sum(Fickle::Absent), &["other arrays"]);
}

/// Describes a pair, and gives its first column for both fields.
struct Twice(u32, u32);

impl DeviceElt for Twice {
    const LEAVES: usize = 2;
    const ROW_BYTES: usize = 8;
    type Columns = <(u32, u32) as DeviceElt>::Columns;
    type Fields<P: Projection> = (P::Of<u32>, P::Of<u32>);

    fn describe() -> Node {
        <(u32, u32)>::describe()
    }
    fn malloc(malloc: &mut Malloc<'_>) -> Self::Columns {
        <(u32, u32)>::malloc(malloc)
    }
    fn free(columns: Self::Columns, free: &mut Free) {
        <(u32, u32)>::free(columns, free);
    }
    fn copy<'a>(from: &'a Self::Columns, to: &'a Self::Columns, copy: &mut Copier<'a>) {
        <(u32, u32)>::copy(from, to, copy);
    }
    fn marshal<'a>(columns: &'a Self::Columns, marshal: &mut Marshal<'a>) {
        u32::marshal(&columns.0, marshal);
        u32::marshal(&columns.0, marshal);
    }
    fn texture_formats(_: &mut TextureFormats) {}
    fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
        (project.field::<u32>(&columns.0), project.field::<u32>(&columns.0))
    }
    fn write_row(value: &Self, row: &mut RowWriter<'_>) {
        <(u32, u32)>::write_row(&(value.0, value.1), row);
    }
    fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
        <(u32, u32)>::read_row(row).map(|(first, second)| Self(first, second))
    }
}

fn twice(device: &Device) -> DeviceArray<Twice> {
    DeviceArray::zeroed(device, 100).unwrap()
}

#[test]
fn a_column_that_is_written_cannot_be_reached_in_a_second_way() {
    let device = device();
    let overlaps = ["also reaches in another way"];
    assert_error(twice(&device).iter_mut().for_each(device!(|row| row.0 += row.1 + 1)), &overlaps);

    let mut array = twice(&device);
    let (mut first, mut second) = array.fields_mut();
    assert_error(first.iter_mut().zip(&second).for_each(device!(|(to, from)| *to = from + 1)), &overlaps);
    assert_error(first.iter_mut().for_each(device!(|to| *to = second[0] + 1)), &overlaps);
    assert_error(second.iter().map(device!(|from| from + 1)).collect_into(&mut first), &overlaps);
    assert_error(second.iter().running_sum_into(&mut first), &overlaps);
    assert_error(second.iter().sum_into(&mut first, 50), &overlaps);
    let shared = second.as_atomic();
    let add = device!(|from: &u32| _ = shared[0].fetch_add(*from, std::sync::atomic::Ordering::Relaxed));
    assert_error(first.iter().for_each(add), &overlaps);
}

#[test]
fn shifted_views_of_one_column_cannot_be_zipped() {
    let mut array = twice(&device());
    let (mut first, second) = array.fields_mut();
    let mut earlier = first.view_mut(..99).unwrap();
    let shifted =
        earlier.iter_mut().zip(second.view(1..).unwrap()).for_each(device!(|(to, from)| *to = *from));
    assert_error(shifted, &["also reaches in another way"]);
}

#[test]
fn scatter_does_not_write_one_column_for_two_fields() {
    let device = device();
    let (mut array, source) = (twice(&device), twice(&device));
    let indices = device.indices(100).collect().unwrap();
    assert_error(array.scatter(&indices, &source), &["overlap"]);
}

#[test]
fn a_check_is_dropped_only_while_its_index_is_unchanged() {
    let device = device();
    let table = upload(&device, &[1u32, 2, 3]);
    let in_order =
        device.indices(1).map(device!(|_| (0..table.len()).fold(0, |bits, index| bits | table[index])));
    assert!(!in_order.source().unwrap().contains("goto panic"));
    assert_eq!(in_order.sum().unwrap(), 3);

    let after_a_step = device!(|start: usize| {
        let (mut index, mut sum) = (start, 0);
        while index < table.len() {
            let before = index;
            index += 1;
            sum += table[before] * table[index];
        }
        sum
    });
    assert_error(device.indices(1).map(after_a_step).sum(), &["the len is 3 but the index is 3"]);

    let on_one_path = device!(|row: usize| if row < table.len() || row == 3 { table[row] } else { 0 });
    assert_error(device.indices(5).map(on_one_path).sum(), &["the len is 3 but the index is 3"]);

    let in_a_later_round = device!(|row: usize| {
        let (mut index, mut sum) = (row, 0);
        if index < table.len() {
            while sum < 100 {
                sum += table[index];
                index += 2;
            }
        }
        sum
    });
    assert_error(device.indices(1).map(in_a_later_round).sum(), &["the len is 3 but the index is 4"]);
}

#[test]
#[expect(clippy::while_immutable_condition, reason = "the loop is meant to be endless")]
fn only_a_loop_that_counts_goes_without_an_effect() {
    let limits = upload(&device(), &[5u32]);
    macro_rules! kept_loops {
        ($($closure:tt)*) => {
            limits.iter().copied().map(device!($($closure)*)).source().unwrap().matches("    RUST_KEEP_LOOP;").count()
        };
    }
    assert_eq!(kept_loops!(|n| (0..n).map(|a| (a..n).rev().fold(0, |x, b| x ^ b)).fold(0, |x, y| x | y)), 0);
    assert_eq!(kept_loops!(|n| while n < 3 {}), 1);
    let in_some_rounds = kept_loops!(|n| {
        let mut count = 0u32;
        while count < n {
            if count != 2 {
                count += 1;
            }
        }
    });
    let by_two = kept_loops!(|n| {
        let mut count = 0u32;
        while count < n {
            count = count.wrapping_add(1).wrapping_add(1);
        }
    });
    let past_the_test = kept_loops!(|n| {
        let mut count = 0u32;
        loop {
            if count < n && n == 7 {
                break;
            }
            count = count.wrapping_add(1);
        }
    });
    assert_eq!([in_some_rounds, by_two, past_the_test], [1; 3]);
}
