//! The steps of a chain, for one row.

use super::{Call, Captured, Step};
use crate::compiler::evaluate::{Evaluator, Flow, JunctionId};
use crate::compiler::flat::Operand;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{self, Place, Root, Target, Value};

impl Evaluator {
    /// Runs the steps, and gives the row's item. Jumps to `skipped` where the row yields no item.
    pub(super) fn item(&mut self, steps: Vec<Step>, skipped: JunctionId) -> Flow<Value> {
        let mut items = Vec::new();
        for step in steps {
            let mut take = || items.pop().unwrap_or(Value::Unset);
            let item = match step {
                Step::Rows(array) => Place::at(Root::OwnRow(array)).reference(),
                Step::List(array) => self.captured(&Captured::Slice(array))?,
                Step::Indices => Value::Scalar(Operand::Row),
                Step::Enumerate => Value::tuple([Value::Scalar(Operand::Row), take()]),
                Step::Zip => {
                    let second = take();
                    Value::tuple([take(), second])
                }
                Step::Copied => match take() {
                    Value::Reference(place) => self.read(&place)?,
                    other => other,
                },
                Step::One => {
                    take();
                    Value::Scalar(Operand::index(1))
                }
                Step::Map(call) => self.call_closure(call, vec![take()])?,
                Step::Filter(call) => {
                    let item = take();
                    let is_kept = self.call_closure(call, vec![item.clone().shared()])?;
                    let is_kept = self.scalar(is_kept)?;
                    self.require(is_kept, skipped)?;
                    item
                }
                Step::FilterMap(call) => {
                    let option = self.call_closure(call, vec![take()])?;
                    self.some_or_jump(&option, skipped)?
                }
                Step::WithKey(call) => {
                    let item = take();
                    let key = self.call_closure(call, vec![item.clone().shared()])?;
                    Value::tuple([item, key])
                }
                Step::WriteList(call, writer_type) => {
                    let fields = vec![("room", take()), ("len", Value::Scalar(Operand::index(0)))];
                    let writer = self.new_local(&Value::record(TypeName(writer_type), fields))?;
                    self.call_closure(call, vec![take(), writer.clone().reference()])?;
                    self.read(&writer.then(value::Step::Field("len")))?
                }
            };
            items.push(item);
        }
        Ok(items.pop().unwrap_or(Value::Unset))
    }

    pub(super) fn call_closure(&mut self, call: Call, mut arguments: Vec<Value>) -> Flow<Value> {
        for captured in &call.captures {
            arguments.push(self.captured(captured)?);
        }
        self.call_twin(call.twin, arguments)
    }

    pub(super) fn captured(&mut self, captured: &Captured) -> Flow<Value> {
        match captured {
            &Captured::Value(ty, start) => {
                let template = self.template(ty);
                self.captured_element(&template.value, start)
            }
            &Captured::Slice(array) if array < self.array_templates.len() => {
                let window = Some([Operand::index(0), Operand::Length(array)]);
                Ok(Place::of(Target { root: Root::Rows(array), path: Vec::new(), window }).reference())
            }
            Captured::Slice(_) => self.fail("it captures an array that the launch does not have"),
            Captured::Reference(inner) => self.captured(inner).map(Value::shared),
            Captured::Bundle(ty, fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((*name, self.captured(field)?)));
                Ok(Value::record(TypeName(ty), fields.collect::<Flow<_>>()?))
            }
        }
    }
}
