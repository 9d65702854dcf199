//! Puts the printed functions together with what they need.

use std::fmt::Write;

use super::counted::mark_counted_loops;
use super::defer::defer_until_needed;
use super::fetch::fetch_ahead;
use super::hide::hide_comparisons;
use super::predicate::predicate_pushes;
use super::print::Printer;
use super::prune::prune;
use super::roll::roll_copies;
use super::select::select_without_branches;
use super::simplify::simplify;
use super::spelling::{constant, cpp_type};
use super::unroll::unroll_short_loops;
use super::{Builder, Checked, Contents, Exit, Function, Parameters, Role, Source};
use crate::element::Leaf;
use crate::kernel::HALF_CONVERSIONS;
use crate::memory::panics_source;

/// A thread works on as many rows at once as fit two limits: the bytes in registers, and the weight of the
/// code's copies.
const BYTES_AT_ONCE: usize = 96;
const WEIGHT_AT_ONCE: usize = 600;
/// The bytes that a row counts as if nothing is fetched for it.
const BYTES_UNFETCHED: usize = 16;

pub(crate) struct Printed {
    /// Defines `Parameters`, `Input`, `Item`, `fetch` and a function for each role, in the namespace `rust`.
    pub(crate) source: String,
    pub(crate) parameters: Parameters,
    /// At least `sizeof(Item)`.
    pub(crate) item_bytes: usize,
    /// The bytes that `fetch` loads for one row.
    pub(crate) input_bytes: usize,
    /// How many rows a thread should fetch before it produces any.
    pub(crate) rows_at_once: usize,
}

/// The builder's first function is `produce`.
pub(in crate::compiler) fn print(mut builder: Builder) -> Checked<Printed> {
    let mut functions = std::mem::take(&mut builder.functions);
    functions.iter_mut().for_each(simplify);
    functions.iter_mut().for_each(prune);
    functions.iter_mut().for_each(mark_counted_loops);
    // A kernel that only produces has enough threads to hide a load that waits for a branch, so it need not
    // speculate. But in a loop, the C++ compiler may repeat such a load in every round.
    let copies = WEIGHT_AT_ONCE / functions[0].weight().max(1);
    let speculates = (functions.len() > 1 && copies > 1) || functions[0].has_a_loop();
    let fetched = fetch_ahead(&mut builder, &mut functions[0], speculates);
    predicate_pushes(&mut builder, &mut functions[0]);
    functions.iter_mut().filter(|function| function.is_wide()).for_each(select_without_branches);
    functions.iter_mut().for_each(|function| defer_until_needed(&builder.arrays, function));
    functions.iter_mut().for_each(|function| hide_comparisons(&mut builder, function));
    unroll_short_loops(&mut builder, &mut functions[0]);
    // Rolling would hide how wide a function is.
    let are_inlined = Vec::from_iter(functions.iter().map(is_inlined));
    functions.iter_mut().for_each(|function| roll_copies(&mut builder, function));
    let input_bytes =
        fetched.iter().map(|&(array, leaf)| builder.arrays[array].layout.leaves()[leaf].size()).sum();

    let mut printer = Printer::new(&builder, &fetched);
    let mut bodies = printer.fetch_function();
    for (function, is_inlined) in functions.iter().zip(are_inlined) {
        bodies += &printer.function(function, is_inlined)?;
    }

    let mut source = panics_source();
    if functions[0].has_an_unrolled_loop() {
        source += "\n#define DEVICE_ELT_WANTS_REGISTERS\n";
    }
    _ = writeln!(source, "{HALF_CONVERSIONS}\n{}\nnamespace rust {{\n", include_str!("support.cuh"));
    let mut exits = functions.iter().flat_map(|function| &function.blocks).map(|block| &block.exit);
    let output = builder.arrays.len() - 1;
    let output_leaves = builder.arrays[output].layout.leaves();
    if printer.zeroes_output {
        // A function that always panics has no store, and so has named no column.
        let columns = (0..output_leaves.len()).map(|leaf| Source::Column { array: output, leaf });
        printer.members.include_columns(columns);
    }
    let parameters = printer.members.declare(exits.any(|exit| matches!(exit, Exit::Panic(..))), &mut source);
    if printer.zeroes_output {
        source += &output_columns(&parameters, output, output_leaves);
    }
    source += &builder.item.declaration();
    for id in printer.constants {
        let buffer = &builder.buffers[id];
        let Contents::Constant(values) = &buffer.contents else { continue };
        let ty = buffer.ty.unsigned();
        let values: Vec<_> = values.iter().map(|&bits| constant(ty, bits)).collect();
        _ = writeln!(
            source,
            "static __device__ const {} table{id}[] = {{{}}};\n",
            cpp_type(ty),
            values.join(", ")
        );
    }

    let held_bytes = if input_bytes == 0 { BYTES_UNFETCHED } else { input_bytes };
    Ok(Printed {
        source: source + &bodies + "} // namespace rust\n",
        parameters,
        item_bytes: builder.item.bytes(),
        input_bytes,
        rows_at_once: copies.min(BYTES_AT_ONCE / held_bytes).max(1),
    })
}

/// Whether each call gets a copy of the function. A large one does not, since a pass has dozens of calls of `combine`,
/// and a few each of `identity` and `consume`.
fn is_inlined(function: &Function) -> bool {
    match function.role {
        Role::Combine => function.weight() < WEIGHT_AT_ONCE / 3,
        Role::Identity | Role::Consume => !function.is_wide(),
        Role::Produce | Role::ConsumeNothing => true,
    }
}

/// Defines `OUTPUT_COLUMNS`, for `zero_row`. `leaves` are those of the array numbered `output`.
fn output_columns(parameters: &Parameters, output: usize, leaves: &[Leaf]) -> String {
    let places = parameters.sources.iter().filter_map(|&(offset, source)| match source {
        Source::Column { array, leaf } if array == output => {
            Some(format!("{{{offset}, {}}}", leaves[leaf].size()))
        }
        _ => None,
    });
    let places: Vec<_> = places.collect();
    format!("static __device__ const ColumnPlace OUTPUT_COLUMNS[] = {{{}}};\n\n", places.join(", "))
}
