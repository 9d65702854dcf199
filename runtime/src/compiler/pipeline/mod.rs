//! Translates one chain into the functions that its kernel calls.

mod ends;
mod extreme;
mod steps;

use std::thread;

use device_elt_ir::Arithmetic;

use super::evaluate::{Evaluator, Flow, JunctionId, Stop};
use super::flat::{self, Array, Exit, Printed, Role};
use super::message::PanicSite;
use super::twin::{ElementType, Site, Twin};
use crate::error::{Error, Result};

/// The evaluator recurses once for each level of each inlined call.
const STACK_BYTES: usize = 256 << 20;

pub(crate) struct Pipeline {
    /// The launch's arrays. The last is the output, which `end` writes.
    pub(crate) arrays: Vec<Array>,
    /// Each step takes its inputs from a stack of items, and leaves its own item there.
    pub(crate) steps: Vec<Step>,
    pub(crate) end: End,
    /// The file and line of the call that ends the chain, for errors that belong to no closure.
    pub(crate) location: (&'static str, u32),
}

pub(crate) enum Step {
    /// A reference to the thread's row of this array.
    Rows(usize),
    /// The thread's list in this array, as a slice.
    List(usize),
    Indices,
    Enumerate,
    Zip,
    Copied,
    /// Replaces the item with `1usize`.
    One,
    Map(Call),
    Filter(Call),
    FilterMap(Call),
    /// Pairs the item with what the closure gives for a reference to it.
    WithKey(Call),
    /// Takes an item and a slice. The closure gets the item, and a `ListWriter` over the slice, whose type
    /// has the name given here. The step's item is the number of pushes.
    WriteList(Call, &'static str),
}

pub(crate) enum End {
    /// Each item goes to its own row.
    Store,
    /// The items go to the first rows, without gaps.
    Compact,
    /// Like `Compact`, but each row gets the total up to its item.
    Scan(Combination),
    /// The total of an identity and all items.
    Reduce(Combination, Captured),
    /// Like `Reduce`, with a total for each list.
    ReduceLists(Combination, Captured),
    /// Counts the items of each value. They are integers, and must be below this number.
    Histogram(Captured),
    /// An `Option` of the first least or the last greatest item. With `has_key`, items come with their keys.
    Extreme { is_greatest: bool, has_key: bool },
}

pub(crate) enum Combination {
    /// The site has the user's impl, or says that the operator is built in.
    Operator(Arithmetic, Option<Site>),
    /// A sum of integers that panics if it does not fit their type.
    CheckedSum,
    Closure(Call),
}

/// A `device!` closure.
pub(crate) struct Call {
    pub(crate) twin: Twin,
    pub(crate) captures: Vec<Captured>,
}

/// Where a launch has something that a closure captures.
pub enum Captured {
    /// An element, whose bytes start at this offset among the captured bytes.
    Value(ElementType, usize),
    /// A slice of all the rows of this array.
    Slice(usize),
    /// A shared reference to the inner capture.
    Reference(Box<Captured>),
    /// A struct with this type's name, and its fields.
    Bundle(&'static str, Vec<(&'static str, Captured)>),
}

pub(crate) struct Translation {
    pub(crate) printed: Printed,
    pub(crate) panic_sites: Vec<PanicSite>,
    /// Whether `combine` may take its operands in any order.
    pub(crate) commutes: bool,
}

impl Pipeline {
    /// The translation needs a deep stack, so it has a thread of its own. This thread calls `meanwhile`.
    pub(crate) fn translate(self, meanwhile: impl FnOnce()) -> Result<Translation> {
        let thread = thread::Builder::new().name("device-elt compiler".into()).stack_size(STACK_BYTES);
        let translating =
            thread.spawn(|| self.translate_here()).map_err(Error::io("starting the compiler's thread"))?;
        meanwhile();
        // The user's own `default` or `==` has run on that thread, and may have panicked.
        translating.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn translate_here(self) -> Result<Translation> {
        let output = self.arrays.len() - 1;
        let mut evaluator = Evaluator::new(self.arrays, self.location);
        let commutes = evaluator.functions_of_end(self.steps, self.end, output)?;
        let (file, line) = evaluator.location;
        let printed =
            flat::print(evaluator.builder).map_err(|reason| Error::Untranslatable { reason, file, line })?;
        Ok(Translation { printed, panic_sites: evaluator.panic_sites, commutes })
    }
}

impl Evaluator {
    /// Builds one function. `body` stores the result, or yields none by jumping to the junction that it is given.
    fn function(&mut self, role: Role, body: impl FnOnce(&mut Self, JunctionId) -> Flow<()>) -> Result<()> {
        self.builder.role = role;
        let skipped = self.open();
        let outcome = body(self, skipped).and_then(|()| self.end_block(Exit::Return));
        match outcome {
            Ok(()) | Err(Stop::Diverged) => {}
            Err(Stop::Failed(error)) => return Err(*error),
            Err(Stop::FoundLoop) => unreachable!("the trial that looks for a loop takes this outcome"),
        }
        // The blocks that lead to the junction are left as they are, which skips the row.
        self.abandon(skipped);
        self.builder.finish_function();
        Ok(())
    }
}
