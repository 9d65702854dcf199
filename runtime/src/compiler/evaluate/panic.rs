//! Panics, and what their messages show.

use device_elt_ir::{self as ir, Arithmetic, Piece, Style};

use super::expr::Intent;
use super::{Evaluator, Flow, Stop};
use crate::compiler::flat::{Exit, Operand, Operation};
use crate::compiler::message::{Number, PanicSite, Part};
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Value};
use crate::element::Scalar;
use crate::memory::PANIC_NUMBERS;

/// A part of one of the compiler's own messages.
pub(in crate::compiler) enum Shown {
    Text(&'static str),
    Number(Operand),
}

/// Collects the numbers that a message shows.
struct Recorder<'a> {
    evaluator: &'a mut Evaluator,
    numbers: Vec<Operand>,
}

impl Evaluator {
    pub(in crate::compiler) fn assert(&mut self, holds: Operand, message: &[Shown]) -> Flow<()> {
        let panic = |this: &mut Self| {
            this.panic(|recorder, parts| {
                message.iter().try_for_each(|shown| match shown {
                    Shown::Text(text) => recorder.value(&Value::text(text), Style::default(), parts),
                    Shown::Number(operand) => {
                        recorder.value(&Value::Scalar(*operand), Style::default(), parts)
                    }
                })
            })
        };
        self.either(|this, failed| this.require(holds, failed).map(|()| Value::Unset), panic).map(drop)
    }

    pub(super) fn explicit_panic(
        &mut self,
        pieces: &'static [Piece],
        arguments: &'static [ir::Expr],
    ) -> Flow<Value> {
        let borrow = |argument| self.place(argument, Intent::Read).and_then(|place| self.borrow(&place));
        let arguments = arguments.iter().map(borrow).collect::<Flow<Vec<_>>>()?;
        self.panic(|recorder, parts| {
            for piece in pieces {
                match piece {
                    Piece::Text(text) => parts.push(Part::Text(text.clone())),
                    Piece::Argument(index, style) => {
                        recorder.value(arguments.get(*index).unwrap_or(&Value::Unset), *style, parts)?
                    }
                }
            }
            Ok(())
        })
    }

    fn panic(&mut self, describe: impl FnOnce(&mut Recorder<'_>, &mut Vec<Part>) -> Flow<()>) -> Flow<Value> {
        let mut recorder = Recorder { evaluator: self, numbers: Vec::new() };
        let mut message = Vec::new();
        describe(&mut recorder, &mut message)?;
        let numbers = recorder.numbers;
        let (file, line) = self.location;
        self.panic_sites.push(PanicSite { file, line, message });
        self.end_block(Exit::Panic(self.panic_sites.len() - 1, numbers))?;
        Err(Stop::Diverged)
    }
}

impl Recorder<'_> {
    /// Records a number for the message. `None` if the panic's record has no room left.
    fn number(&mut self, operand: Operand) -> Flow<Option<Number>> {
        let ty = operand.ty();
        if let Some(bits) = operand.bits() {
            return Ok(Some(Number::Known(ty, bits)));
        }
        let first = self.numbers.len();
        let words = ty.size().div_ceil(8);
        if first + words > PANIC_NUMBERS {
            return Ok(None);
        }
        let bits = self.evaluator.compute(Operation::Reinterpret(ty.unsigned()), &[operand])?;
        for word in 0..words {
            let shifted = self
                .evaluator
                .compute(Operation::Arithmetic(Arithmetic::Shr), &[bits, Operand::index(64 * word)])?;
            self.numbers.push(self.evaluator.compute(Operation::Cast(Scalar::U64), &[shifted])?);
        }
        Ok(Some(Number::Recorded(ty, first)))
    }

    /// Structs and enums are shown as a derived `Debug` shows them. What does not fit is `..`.
    fn value(&mut self, value: &Value, style: Style, parts: &mut Vec<Part>) -> Flow<()> {
        let omitted = || Part::Text("..".into());
        match value {
            Value::Scalar(operand) => {
                let ty = if operand.ty().is_half() { Scalar::F32 } else { operand.ty() };
                let operand = self.evaluator.convert_scalar(*operand, ty)?;
                parts.push(self.number(operand)?.map_or_else(omitted, |number| Part::Number(number, style)));
            }
            Value::Reference(place) if place.targets.iter().all(|target| target.window.is_none()) => {
                let pointee = self.evaluator.read(place)?;
                self.value(&pointee, style, parts)?;
            }
            Value::Record(record) => {
                let name = if record.ty == TypeName::TUPLE { "" } else { record.ty.ident() };
                self.fields(name, &record.fields, style, parts)?;
            }
            Value::Enum(choice) => {
                let Some(tag) = self.number(choice.tag)? else {
                    parts.push(omitted());
                    return Ok(());
                };
                let mut variants = Vec::new();
                for (name, fields) in &choice.variants {
                    let mut variant = Vec::new();
                    match fields {
                        _ if choice.ty == TypeName::TEXT && style.debug => {
                            variant.push(Part::Text(format!("{name:?}")))
                        }
                        Value::Record(record) if choice.ty != TypeName::TEXT => {
                            self.fields(name, &record.fields, style, &mut variant)?
                        }
                        _ => variant.push(Part::Text((*name).into())),
                    }
                    variants.push(variant);
                }
                parts.push(Part::Choice(tag, variants));
            }
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| ("", item.clone())).collect();
                self.list(["[", "]"], &items, style, parts)?;
            }
            Value::Reference(_) | Value::Table(_) => parts.push(Part::Text("[..]".into())),
            Value::Unset => parts.push(omitted()),
        }
        Ok(())
    }

    fn fields(
        &mut self,
        name: &str,
        fields: &[(Name, Value)],
        style: Style,
        parts: &mut Vec<Part>,
    ) -> Flow<()> {
        parts.push(Part::Text(name.into()));
        match fields.first() {
            None if !name.is_empty() => Ok(()),
            None | Some(("0", _)) => self.list(["(", ")"], fields, style, parts),
            Some(_) => self.list([" { ", " }"], fields, style, parts),
        }
    }

    fn list(
        &mut self,
        [open, close]: [&str; 2],
        items: &[(Name, Value)],
        style: Style,
        parts: &mut Vec<Part>,
    ) -> Flow<()> {
        parts.push(Part::Text(open.into()));
        for (index, (name, item)) in items.iter().enumerate() {
            let separator = if index > 0 { ", " } else { "" };
            let label = if open.contains('{') { format!("{name}: ") } else { String::new() };
            parts.push(Part::Text(format!("{separator}{label}")));
            self.value(item, Style { debug: true, ..style }, parts)?;
        }
        parts.push(Part::Text(close.into()));
        Ok(())
    }
}
