//! Translates one chain into the functions that a kernel calls.

use std::thread;

use super::evaluate::{Evaluator, Flow, JunctionId, Stop};
use super::flat::{self, Array, Exit, Operand, Parameters};
use super::message::PanicSite;
use super::twin::{ElementType, Twin};

use super::value::{Place, Root, Target, Value};
use crate::error::{Error, Result};

/// The evaluator recurses once for each level of each inlined call.
const STACK_BYTES: usize = 256 << 20;

pub(crate) struct Pipeline {
    pub(crate) arrays: Vec<Array>,
    /// Each takes its items from a stack, and leaves its own there.
    pub(crate) steps: Vec<Step>,
    pub(crate) end: End,
}

pub(crate) enum Step {
    /// A reference to the thread's row of this array.
    Rows(usize),
    Indices,
    Enumerate,
    Zip,
    Copied,
    Map(Call),
}

pub(crate) enum End {
    /// The items are dropped.
    ForEach,
    /// Each goes to its own row of this array.
    Store(usize),
}

/// A `device!` closure.
pub(crate) struct Call {
    pub(crate) twin: Twin,
    pub(crate) captures: Vec<Captured>,
}

pub enum Captured {
    /// Its row starts at this offset among the captured bytes.
    Value(ElementType, usize),
    /// All of this array.
    Slice(usize),
    Reference(Box<Captured>),
}

pub(crate) struct Translation {
    /// Defines `rust::Parameters`, `rust::Item` and `rust::produce`.
    pub(crate) source: String,
    pub(crate) parameters: Parameters,
    pub(crate) panic_sites: Vec<PanicSite>,
}

impl Pipeline {
    pub(crate) fn translate(self) -> Result<Translation> {
        let thread = thread::Builder::new().name("device-elt compiler".into()).stack_size(STACK_BYTES);
        let translating =
            thread.spawn(|| self.translate_here()).map_err(Error::io("starting the compiler's thread"))?;
        // The user's own `default` or `==` has run there, and may have panicked.
        translating.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn translate_here(self) -> Result<Translation> {
        let mut evaluator = Evaluator::new(self.arrays);
        evaluator.function("produce", |this, skipped| {
            let item = this.item(self.steps, skipped)?;
            if let End::Store(array) = self.end {
                this.write(&Place::at(Root::OwnRow(array)), &item)?;
            }
            Ok(Vec::new())
        })?;
        let (file, line) = evaluator.location;
        let (source, parameters) = flat::print(evaluator.builder, &[])
            .map_err(|reason| Error::Untranslatable { reason, file, line })?;
        Ok(Translation { source, parameters, panic_sites: evaluator.panic_sites })
    }
}

impl Evaluator {
    /// `body` gives the scalars of the result, or jumps to the junction that it is given to yield none.
    fn function(
        &mut self,
        name: &'static str,
        body: impl FnOnce(&mut Self, JunctionId) -> Flow<Vec<Operand>>,
    ) -> Result<()> {
        let skipped = self.open();
        let outcome = body(self, skipped).and_then(|result| self.end_block(Exit::Return(result)));
        if let Err(Stop::Failed(error)) = outcome {
            return Err(*error);
        }
        // The blocks that lead to the junction are left as they are, which skips the row.
        self.abandon(skipped);
        self.builder.finish_function(name);
        Ok(())
    }

    fn item(&mut self, steps: Vec<Step>, _skipped: JunctionId) -> Flow<Value> {
        let mut items = Vec::new();
        for step in steps {
            let mut take = || items.pop().unwrap_or(Value::Unset);
            let item = match step {
                Step::Rows(array) => Place::at(Root::OwnRow(array)).reference(),
                Step::Indices => Value::Scalar(Operand::Row),
                Step::Enumerate => Value::tuple([Value::Scalar(Operand::Row), take()]),
                Step::Zip => {
                    let second = take();
                    Value::tuple([take(), second])
                }
                Step::Copied => self.copied(take())?,
                Step::Map(call) => self.call_closure(call, vec![take()])?,
            };
            items.push(item);
        }
        Ok(items.pop().unwrap_or(Value::Unset))
    }

    fn copied(&mut self, item: Value) -> Flow<Value> {
        match item {
            Value::Reference(place) => self.read(&place),
            other => Ok(other),
        }
    }

    fn call_closure(&mut self, call: Call, mut arguments: Vec<Value>) -> Flow<Value> {
        for captured in &call.captures {
            arguments.push(self.captured(captured)?);
        }
        self.call_twin(call.twin, arguments)
    }

    fn captured(&mut self, captured: &Captured) -> Flow<Value> {
        match *captured {
            Captured::Value(ty, start) => {
                let template = self.template(ty);
                self.assembled(&template.value, &mut |_, marker| {
                    Ok(Operand::Captured(marker.ty, start + marker.offset))
                })
            }
            Captured::Slice(array) => {
                let window = Some([Operand::index(0), Operand::Length(array)]);
                Ok(Place::of(Target { root: Root::Rows(array), path: Vec::new(), window }).reference())
            }
            Captured::Reference(ref inner) => self.captured(inner).map(Value::shared),
        }
    }
}
