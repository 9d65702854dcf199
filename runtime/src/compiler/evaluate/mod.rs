//! Runs the IR on values whose scalars are not known yet, and so writes the flat form.
//!
//! Every call is inlined, and every struct split into its scalars. Only mutable variables have a state;
//! where paths meet, `junction` merges it. IR that makes no sense gives an error or a wrong result, and
//! `flat` keeps even that safe.

mod arithmetic;
mod call;
mod coerce;
mod column;
mod compare;
mod construct;
mod control;
mod convert;
mod expr;
mod index;
mod intrinsic;
mod junction;
mod merge;
mod panic;
mod pattern;
mod place;
mod shape;
mod stored;
mod table;

use std::rc::Rc;

use device_elt_ir as ir;
use rustc_hash::{FxHashMap, FxHashSet};

use self::junction::Junction;
pub(super) use self::junction::JunctionId;
use self::merge::Merger;
pub(super) use self::panic::Shown;
use super::flat::{Array, Builder, Checked, Operand, Operation};
use super::message::PanicSite;
use super::template::{Declaration, Template};
use super::twin::{Finding, Twin};
use super::type_name::TypeName;
use super::value::{Name, Place, Value};
use crate::error::Error;

/// Why an evaluation gives no value.
pub(super) enum Stop {
    /// Control has gone elsewhere: by a jump or a panic, or because it cannot get here.
    Diverged,
    /// A trial whose only purpose is to look for a loop has found one.
    FoundLoop,
    Failed(Box<Error>),
}

pub(super) type Flow<T> = Result<T, Stop>;

/// What a function shares with its closures.
pub(super) struct Context {
    /// `None` in the library.
    twin: Option<Twin>,
    /// A function of the library takes this from its caller.
    checks_overflow: bool,
    /// In the library: the `Self` and, below, the result type of the user's call that has led here.
    self_type: TypeName,
    result_type: TypeName,
}

/// Where each variable of a call is. Most calls have two or three, so a list is faster than a map.
#[derive(Default)]
struct Variables(Vec<(ir::Variable, Place)>);

impl Variables {
    fn get(&self, variable: ir::Variable) -> Option<&Place> {
        self.0.iter().rfind(|(known, _)| *known == variable).map(|(_, place)| place)
    }

    fn insert(&mut self, variable: ir::Variable, place: Place) {
        match self.0.iter_mut().rfind(|(known, _)| *known == variable) {
            Some((_, old)) => *old = place,
            None => self.0.push((variable, place)),
        }
    }
}

/// One call that is being inlined.
struct Frame {
    context: Rc<Context>,
    variables: Variables,
    /// Where `break` and `continue` go.
    labels: Vec<(ir::Label, JunctionId, Option<JunctionId>)>,
    exit: JunctionId,
}

pub(super) struct Evaluator {
    pub(super) builder: Builder,
    pub(super) panic_sites: Vec<PanicSite>,
    /// The template of each of the launch's arrays.
    pub(super) array_templates: Vec<Value>,
    /// The values of the mutable variables. `local_numbers` tells each from earlier variables at the same index.
    /// The paths to open junctions share the list until it changes.
    locals: Rc<Vec<Value>>,
    local_numbers: Vec<usize>,
    frames: Vec<Frame>,
    junctions: Vec<Junction>,
    /// The file and line of the user's code that is being evaluated, or that has called the library.
    pub(super) location: (&'static str, u32),
    templates: FxHashMap<TypeName, Rc<Template>>,
    declarations: FxHashMap<Name, Rc<Declaration>>,
    /// The types whose comparison has been checked against the host's: `true` for `==`, and `false` for `partial_cmp`.
    verified_comparisons: FxHashSet<(TypeName, bool)>,
    /// A hash of the expressions and calls that have led here. A loop inside another is evaluated many times,
    /// and this is the key under which `earlier_loops` and `outer_loops` keep what is known of it.
    call_path_hash: u64,
    /// What changed between the rounds of each loop.
    earlier_loops: FxHashMap<u64, Merger>,
    /// The `for`s that have turned out to hold another loop.
    outer_loops: FxHashSet<u64>,
    /// Whether the first loop ends the evaluation, with [`Stop::FoundLoop`].
    stops_at_a_loop: bool,
    steps: usize,
}

impl Evaluator {
    pub(super) fn new(arrays: Vec<Array>, location: (&'static str, u32)) -> Self {
        let mut evaluator = Self {
            builder: Builder::new(arrays.clone()),
            panic_sites: Vec::new(),
            array_templates: Vec::new(),
            locals: Rc::default(),
            local_numbers: Vec::new(),
            frames: Vec::new(),
            junctions: Vec::new(),
            location,
            templates: FxHashMap::default(),
            declarations: FxHashMap::default(),
            verified_comparisons: FxHashSet::default(),
            call_path_hash: 0,
            earlier_loops: FxHashMap::default(),
            outer_loops: FxHashSet::default(),
            stops_at_a_loop: false,
            steps: 0,
        };
        for (name, variants) in construct::standard_declarations() {
            evaluator.declarations.insert(name, Rc::new(variants));
        }
        for array in arrays {
            let template = evaluator.register_template(&array.layout.root).value;
            let is_atomic = array.access == super::flat::Access::Atomic;
            evaluator.array_templates.push(if is_atomic {
                super::template::atomic(&template)
            } else {
                template
            });
        }
        evaluator
    }

    pub(super) fn fail<T>(&self, reason: impl Into<String>) -> Flow<T> {
        let (file, line) = self.location;
        Err(Stop::Failed(Box::new(Error::Untranslatable { reason: reason.into(), file, line })))
    }

    /// For IR that no macro of ours writes for a program that rustc accepts.
    fn malformed<T>(&self, what: &str) -> Flow<T> {
        self.fail(format!("its twin is malformed: {what}"))
    }

    pub(super) fn checked<T>(&self, checked: Checked<T>) -> Flow<T> {
        checked.or_else(|reason| self.fail(reason))
    }

    pub(super) fn compute(&mut self, operation: Operation, operands: &[Operand]) -> Flow<Operand> {
        let computed = self.builder.compute(operation, operands);
        self.checked(computed)
    }

    /// Bounds the time and memory of a translation.
    fn count_step(&mut self) -> Flow<()> {
        const MAX_STEPS: usize = 20_000_000;
        const MAX_INSTRUCTIONS: usize = 1_000_000;
        self.steps += 1;
        if self.steps > MAX_STEPS || self.builder.instruction_count() > MAX_INSTRUCTIONS {
            return self.fail(format!(
                "with every call inlined, it takes more than {MAX_INSTRUCTIONS} instructions, \
                 or more than {MAX_STEPS} steps to translate"
            ));
        }
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are evaluated inside a call")
    }

    fn context(&self) -> &Rc<Context> {
        &self.frames.last().expect("expressions are evaluated inside a call").context
    }

    fn checks_overflow(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.context.checks_overflow)
    }

    fn finding(&self, site: ir::Site) -> Flow<Finding> {
        let site = self.context().twin.as_ref().and_then(|twin| twin.sites.get(site));
        site.map_or_else(|| self.malformed("a site is missing"), |site| Ok(site.0.clone()))
    }

    fn type_at(&self, site: ir::Site) -> Flow<TypeName> {
        match self.finding(site)? {
            Finding::Type { name, .. } => Ok(name),
            Finding::Element { ty, .. } => Ok(ty.name),
            _ => self.malformed("a site has no type"),
        }
    }

    /// The scalar that `value` is, or refers to.
    pub(super) fn scalar(&mut self, value: Value) -> Flow<Operand> {
        match self.dereferenced(value)? {
            Value::Scalar(operand) => Ok(operand),
            other => self.unexpected(&other, "a number"),
        }
    }

    /// Fails because `found` is of the wrong kind. A value that is not set diverges instead: control cannot reach it.
    fn unexpected<T>(&self, found: &Value, expected: &str) -> Flow<T> {
        match found {
            Value::Unset => Err(Stop::Diverged),
            _ if found.field(super::template::CONVERTED).is_some() => self.fail(format!(
                "a {} field is `stored_as` another type, and only the host can convert it: \
                 device code can copy it, but not look inside",
                found.type_name()
            )),
            _ => self.fail(format!("{} is used where device code needs {expected}", found.type_name())),
        }
    }
}
