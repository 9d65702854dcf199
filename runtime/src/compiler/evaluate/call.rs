//! Finds what a call means, and inlines it.

use std::rc::Rc;

use device_elt_ir::{self as ir, Callee, Receiver};

use super::expr::Intent;
use super::{Context, Evaluator, Flow, Frame, Variables};
use crate::compiler::library;
use crate::compiler::twin::{Finding, StandardImpl, Twin, decoded};
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Place, Role, Root, Step, Value, position_name};

const MAX_CALL_DEPTH: usize = 256;

impl Evaluator {
    pub(super) fn call(&mut self, callee: &'static Callee, mut arguments: Vec<Value>) -> Flow<Value> {
        match callee {
            Callee::Resolved { name, site, result } => match self.finding(*site)? {
                Finding::Twin(twin) => self.call_twin(twin(), arguments),
                Finding::Library(ty) => {
                    if let Some(twin) = StandardImpl::find(name, ty, ty) {
                        return self.call_twin(twin(), arguments);
                    }
                    let result = self.type_at(*result)?;
                    // A method is found by its receiver's value, since the library's iterators are not std's types.
                    let method = arguments.first().and_then(|first| self.library_method(first, name));
                    match method {
                        Some(method) => self.inline_library(method, ty, result, arguments),
                        None => self.call_for_type(ty, result, name, arguments),
                    }
                }
                _ => self.malformed("a call has no callee"),
            },
            Callee::MaybeLibrary { site, item, result } => match self.finding(*site)? {
                Finding::Twin(twin) => self.call_twin(twin(), arguments),
                _ => {
                    let (item, result) = (self.type_at(*item)?, self.type_at(*result)?);
                    match library::free_function(item) {
                        Some(function) => self.inline_library(function, result, result, arguments),
                        None => {
                            self.fail(format!("the function {item} has no twin: put `#[device_fn]` on it"))
                        }
                    }
                }
            },
            Callee::Convert { site, fallible } => match (self.finding(*site)?, arguments.pop()) {
                (Finding::Probe { twin: Some(twin), .. }, Some(value)) if !fallible => {
                    self.call_twin(twin(), vec![value])
                }
                (Finding::Probe { this, other, .. }, Some(value)) if *fallible => {
                    self.try_convert(value, other, this)
                }
                (Finding::Probe { this, other, .. }, Some(value)) => self.convert(value, other, this),
                _ => self.malformed("a conversion has no types"),
            },
            Callee::Default(site) => match self.finding(*site)? {
                Finding::Default(make) => self.constant(&make().0),
                _ => self.malformed("a default has no value"),
            },
            Callee::Constructor(constructor) => {
                self.built(constructor, (0..).map(position_name).zip(arguments).collect())
            }
            Callee::Library(family, name) if family == "Self" => {
                let context = self.context().clone();
                self.call_for_type(context.self_type, context.result_type, name, arguments)
            }
            Callee::Library(family, name) => match library::function(family, name) {
                Some(function) => self.inline_library_here(function, arguments),
                None => self.malformed(&format!("the library has no `{family}::{name}`")),
            },
            Callee::Intrinsic(name) => self.intrinsic(name, arguments),
            Callee::Dynamic(_) => self.malformed("a method has no receiver"),
        }
    }

    pub(super) fn method_call(
        &mut self,
        callee: &'static Callee,
        receiver: &'static ir::Expr,
        arguments: &'static [ir::Expr],
    ) -> Flow<Value> {
        let (name, types) = match callee {
            Callee::Dynamic(name) => (name, None),
            Callee::Resolved { name, site, result } => match self.finding(*site)? {
                Finding::Library(ty) => (name, Some((ty, self.type_at(*result)?))),
                Finding::Twin(twin) => {
                    let twin = twin();
                    let function = self.code_of(&twin)?;
                    let place =
                        self.place(receiver, intent_of(function.receiver == Some(Receiver::Mutable)))?;
                    let place = self.through_deref(place, twin.self_type)?;
                    let mut values =
                        vec![self.receiver(place, function.receiver, twin.self_type.references())?];
                    values.extend(self.values(arguments)?);
                    return self.call_twin(twin, values);
                }
                _ => return self.malformed("a call has no callee"),
            },
            _ => return self.malformed("a method has no callee"),
        };

        let place = self.place(receiver, intent_of(library::may_change_receiver(name)))?;
        let (self_type, result_type) =
            types.unwrap_or((self.context().self_type, self.context().result_type));
        if let ("clone", Some(Finding::Type { name, needs_drop })) =
            (name.as_str(), self.result_finding(callee)?)
        {
            self.refuse_drop(name, needs_drop)?;
        }
        let references = types.map_or(0, |(ty, _)| ty.references());
        let place = match types {
            Some((ty, _)) => self.through_deref(place, ty)?,
            None => place,
        };
        let method = self.find_method(name, &place, references)?;
        let mut values = vec![self.receiver(place, method.receiver(self)?, references)?];
        for argument in arguments {
            // In the library, a literal takes the receiver's type.
            values.push(self.value_typed_like(argument, &values[0].clone())?);
        }
        match method {
            Method::Users(twin) => self.call_twin(twin, values),
            Method::Library(function) => self.inline_library(function, self_type, result_type, values),
        }
    }

    fn result_finding(&self, callee: &Callee) -> Flow<Option<Finding>> {
        if let Callee::Resolved { result, .. } = callee { self.finding(*result).map(Some) } else { Ok(None) }
    }

    /// Calls a method that is found by the value at `receiver`.
    pub(in crate::compiler) fn call_method(
        &mut self,
        name: &str,
        receiver: Place,
        mut arguments: Vec<Value>,
    ) -> Flow<Value> {
        let method = self.find_method(name, &receiver, 0)?;
        arguments.insert(0, self.receiver(receiver, method.receiver(self)?, 0)?);
        match method {
            Method::Users(twin) => self.call_twin(twin, arguments),
            Method::Library(function) => self.inline_library_here(function, arguments),
        }
    }

    /// `references` is the number of references that the method's `Self` type starts with.
    fn find_method(&self, name: &str, receiver: &Place, references: usize) -> Flow<Method> {
        let sample = self.sample_behind_references(receiver);
        let ty = sample.type_name();
        if references == 0
            && ty.is_users()
            && let Some(twin) = StandardImpl::find(name, ty, ty)
        {
            return Ok(Method::Users(twin()));
        }
        match library::find(ty, name) {
            Some(function) => Ok(Method::Library(function)),
            None if ty.is_users() && name.starts_with("next") => {
                self.missing_impl(ty, if name == "next" { "Iterator" } else { "DoubleEndedIterator" })
            }
            None => self.unexpected(&sample, &format!("something with a twin of `{name}`")),
        }
    }

    pub(super) fn sample_behind_references(&self, place: &Place) -> Value {
        match self.sample(place) {
            Value::Reference(pointee) => self.sample_behind_references(&pointee),
            other => other,
        }
    }

    fn library_method(&self, receiver: &Value, name: &str) -> Option<&'static ir::Function> {
        let ty = self.sample_behind_references(&Place::at(Root::Fixed(receiver.clone()))).type_name();
        library::find(ty, name).filter(|function| function.receiver.is_some())
    }

    /// Dereferences or borrows a receiver, as method calls do.
    fn receiver(&mut self, place: Place, kind: Option<Receiver>, references: usize) -> Flow<Value> {
        let mut place = self.behind_references(place, references)?;
        if references > 0 && !matches!(self.sample(&place), Value::Reference(_)) {
            place = Place::at(Root::Temporary(self.reference_to(place)?));
        }
        match kind {
            Some(Receiver::Shared) => self.borrow(&place),
            Some(Receiver::Mutable) => self.borrow_mutably(place),
            _ => self.read(&place),
        }
    }

    /// The iterator that a `for` makes of `items`.
    pub(super) fn iterator_of(&mut self, items: Value) -> Flow<Value> {
        let ty = self.sample_behind_references(&Place::at(Root::Fixed(items.clone()))).type_name();
        let is_reference = matches!(items, Value::Reference(_));
        if ty.is_users() {
            let spellings = if is_reference {
                vec![format!("&{}", ty.0), format!("&mut {}", ty.0)]
            } else {
                vec![ty.0.into()]
            };
            let mut types =
                spellings.iter().map(|spelling| TypeName(crate::compiler::value::interned(spelling)));
            return match types.find_map(|ty| StandardImpl::find("into_iter", ty, ty)) {
                Some(twin) => self.call_twin(twin(), vec![items]),
                None => Ok(items),
            };
        }
        // `iter_mut` gives references of whichever kind it is given.
        match library::find(ty, if is_reference { "iter_mut" } else { "into_values" }) {
            Some(function) => {
                let items = if is_reference { self.coerced(items, 1)? } else { items };
                self.inline_library_here(function, vec![items])
            }
            None => Ok(items),
        }
    }

    fn code_of(&self, twin: &Twin) -> Flow<&'static ir::Function> {
        if let Some(name) = twin.unmarked_trait {
            return self.fail(format!(
                "the impl of `{name}` for {} has no twins: put `#[device_fn]` on it",
                twin.self_type
            ));
        }
        decoded(twin.code).map_or_else(|| self.malformed("its code cannot be read"), Ok)
    }

    pub(in crate::compiler) fn call_twin(&mut self, twin: Twin, arguments: Vec<Value>) -> Flow<Value> {
        let function = self.code_of(&twin)?;
        if self.frames.is_empty() {
            self.location = (twin.file, function.body.line);
        }
        let context = Context {
            checks_overflow: twin.checks_overflow,
            self_type: twin.self_type,
            result_type: TypeName::UNIT,
            twin: Some(twin),
        };
        self.inline(&function.parameters, &function.body, Rc::new(context), Variables::default(), arguments)
    }

    pub(super) fn call_twin_on(
        &mut self,
        twin: Twin,
        receiver: Place,
        mut arguments: Vec<Value>,
    ) -> Flow<Value> {
        let kind = self.code_of(&twin)?.receiver;
        arguments.insert(0, self.receiver(receiver, kind, 0)?);
        self.call_twin(twin, arguments)
    }

    /// A function of the families that serve `ty`, with the arguments as they are.
    pub(in crate::compiler) fn call_in_library(
        &mut self,
        ty: TypeName,
        name: &str,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let result = self.frames.last().map_or(ty, |frame| frame.context.result_type);
        self.call_for_type(ty, result, name, arguments)
    }

    pub(super) fn call_for_type(
        &mut self,
        ty: TypeName,
        result: TypeName,
        name: &str,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        match (library::find(ty, name), arguments.first()) {
            (Some(function), _) => self.inline_library(function, ty, result, arguments),
            (None, Some(first)) if first.type_name() == ty => {
                self.unexpected(first, &format!("something with a twin of `{name}`"))
            }
            (None, _) => self.fail(format!("the library has no twin of `{name}` for {ty}")),
        }
    }

    fn inline_library_here(&mut self, function: &'static ir::Function, arguments: Vec<Value>) -> Flow<Value> {
        let types = self.frames.last().map(|frame| (frame.context.self_type, frame.context.result_type));
        let (self_type, result_type) = types.unwrap_or((TypeName::UNIT, TypeName::UNIT));
        self.inline_library(function, self_type, result_type, arguments)
    }

    fn inline_library(
        &mut self,
        function: &'static ir::Function,
        self_type: TypeName,
        result_type: TypeName,
        mut arguments: Vec<Value>,
    ) -> Flow<Value> {
        if function.is_variadic {
            arguments = vec![Value::tuple(arguments)];
        }
        let context = Context { twin: None, checks_overflow: self.checks_overflow(), self_type, result_type };
        self.inline(&function.parameters, &function.body, Rc::new(context), Variables::default(), arguments)
    }

    pub(super) fn call_value(&mut self, callee: Place, arguments: Vec<Value>) -> Flow<Value> {
        // The callee is borrowed mutably, since a `move` closure may change what it holds.
        let callee = self.behind_references(callee, 0)?;
        let callee = self.borrow_mutably(callee).and_then(|reference| self.referent(reference))?;
        let sample = self.sample(&callee);
        let (role, ty) = match &sample {
            Value::Record(record) => (record.role.clone(), record.ty),
            Value::Enum(choice) => (Role::Data, choice.ty),
            _ => return self.unexpected(&sample, "a function"),
        };
        match role {
            Role::Closure(closure, context) => {
                let mut variables = Variables::default();
                for (index, capture) in closure.captures.iter().enumerate() {
                    let held = callee.clone().then(Step::Field(position_name(index)));
                    variables.insert(
                        capture.variable,
                        if capture.by_reference { self.pointee(held)? } else { held },
                    );
                }
                self.inline(&closure.parameters, &closure.body, context, variables, arguments)
            }
            // The callee's sites belong to the function that has named it, so the call runs in that function's context.
            Role::Function(callee, context) => {
                self.in_frame(context, Variables::default(), |this| this.call(callee, arguments))
            }
            Role::Data | Role::Aliased(_) => Ok(self.call_constructor(ty, arguments)),
        }
    }

    fn inline(
        &mut self,
        parameters: &'static [ir::Pattern],
        body: &'static ir::Expr,
        context: Rc<Context>,
        variables: Variables,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        if parameters.len() != arguments.len() {
            return self.malformed(&format!(
                "{} arguments are given for {} parameters",
                arguments.len(),
                parameters.len()
            ));
        }
        self.in_frame(context, variables, |this| {
            for (pattern, argument) in parameters.iter().zip(arguments) {
                this.bind(pattern, &Place::at(Root::Fixed(argument)), None)?;
            }
            this.value(body)
        })
    }

    fn in_frame(
        &mut self,
        context: Rc<Context>,
        variables: Variables,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if self.frames.len() >= MAX_CALL_DEPTH {
            return self.fail(format!(
                "it is recursive, or its calls are more than {MAX_CALL_DEPTH} deep: write a loop"
            ));
        }
        self.breakable(|this, exit| {
            this.frames.push(Frame { context, variables, labels: Vec::new(), exit });
            let outcome = body(this);
            this.frames.pop();
            outcome
        })
    }
}

enum Method {
    Users(Twin),
    Library(&'static ir::Function),
}

impl Method {
    fn receiver(&self, evaluator: &Evaluator) -> Flow<Option<Receiver>> {
        match self {
            Self::Users(twin) => evaluator.code_of(twin).map(|function| function.receiver),
            Self::Library(function) => Ok(function.receiver),
        }
    }
}

fn intent_of(changes: bool) -> Intent {
    if changes { Intent::Change } else { Intent::Read }
}
