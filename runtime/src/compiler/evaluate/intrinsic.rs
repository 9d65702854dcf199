//! What the library calls as `intrinsic::name`. Hand-written IR can call them too, and none is unsafe.

use device_elt_ir::Arithmetic;

use super::compare::Relation;
use super::shape::fits_table;
use super::{Evaluator, Flow};
use crate::compiler::flat::{ATOMICS, BIT_FUNCTIONS, MATHS, MAX_NARROW_SCALARS, Operand, Operation};
use crate::compiler::template::CONVERTED;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Place, Root, Value};
use crate::element::Scalar;

/// The variant that `?` goes on from, if it applies to the type.
fn success_variant(ty: TypeName) -> Option<Name> {
    match (ty.crate_name(), ty.ident()) {
        ("core", "Option") => Some("Some"),
        ("core", "Result") => Some("Ok"),
        ("core", "ControlFlow") => Some("Continue"),
        _ => None,
    }
}

impl Evaluator {
    pub(super) fn intrinsic(&mut self, name: &'static str, arguments: Vec<Value>) -> Flow<Value> {
        let scalar = |operand| Ok(Value::Scalar(operand));
        let flag = |flag| Ok(Value::Scalar(Operand::flag(flag)));
        match (name, &arguments[..]) {
            // What is known of the user's call, and of a value's type.
            ("checks_overflow", []) => flag(self.checks_overflow()),
            ("zero_of_self", []) => self.zero(self.context().self_type),
            ("zero_of_result", []) => self.zero(self.context().result_type),
            ("zero_of_success", []) => self.zero(self.success_type()),
            ("result_can_fail", []) => flag(success_variant(self.context().result_type).is_some()),
            ("success", [value]) => {
                let ty = self.context().result_type;
                let wrapped = |name| Value::variant(ty, name, vec![("0", value.clone())]);
                Ok(success_variant(ty).map_or_else(|| value.clone(), wrapped))
            }
            ("result_len", []) => {
                let ty = self.success_type();
                let len = ty
                    .arguments()
                    .last()
                    .and_then(|len| len.0.parse().ok())
                    .filter(|_| ty.0.starts_with('['));
                let fields = Vec::from_iter(len.map(|len| ("0", Value::Scalar(Operand::index(len)))));
                Ok(Value::variant(TypeName::OPTION, if len.is_some() { "Some" } else { "None" }, fields))
            }
            ("missing_next", [iterator]) => {
                self.missing_impl(self.sample_of(iterator).type_name(), "DoubleEndedIterator")
            }
            ("is_scalar", [value]) => flag(matches!(self.sample_of(value), Value::Scalar(_))),
            ("has_field", [value, name]) => {
                flag(self.sample_of(value).field(self.known_text(name)?).is_some())
            }
            ("is_a", [value, name]) => {
                flag(self.sample_of(value).type_name().ident() == self.known_text(name)?)
            }

            // Arrays and slices. These check no bounds.
            ("len", [slice]) => {
                let slice = self.referent(slice.clone())?;
                self.len(&slice).map(Value::Scalar)
            }
            ("element", [slice, index]) => {
                let slice = self.referent(slice.clone())?;
                let index = self.scalar(index.clone())?;
                let element = self.element(&slice, index)?;
                self.reference_to(element)
            }
            ("subslice", [slice, start, len]) => {
                let slice = self.referent(slice.clone())?;
                let [start, len] = [self.scalar(start.clone())?, self.scalar(len.clone())?];
                let part = self.subslice(&slice, start, len)?;
                self.reference_to(part)
            }
            ("array_from_fn", [len, function]) => self.array_from_fn(len, function),
            // These two are unrolled however long they are, so their indices are constants. The array that
            // `unrolled_map` makes never becomes a table, and so must not reach the user's code.
            ("unrolled_map", [len, function]) => Ok(Value::Array(self.items_from_fn(len, function)?.into())),
            ("unrolled_fold", [len, start, function]) => {
                let indices = self.known_indices(len)?;
                let function = self.new_local(function)?;
                let step = |total, index| self.call_value(function.clone(), vec![total, index]);
                indices.into_iter().try_fold(start.clone(), step)
            }
            // `scalars` gives an array of all the scalars in a value. `with_scalars` fills `shape` with those
            // of `source`.
            ("scalars", [value]) => self
                .scalars_of(value)
                .map(|scalars| Value::Array(scalars.into_iter().map(Value::Scalar).collect())),
            ("with_scalars", [shape, source]) => {
                let mut scalars = self.scalars_of(source)?.into_iter();
                let shape = self.dereferenced(shape.clone())?;
                self.with_scalars(&shape, &mut scalars)
            }

            // The standard traits.
            ("eq" | "partial_cmp" | "cmp", [left, right]) => {
                let relation = match name {
                    "eq" => Relation::PartialEq,
                    "cmp" => Relation::Ord,
                    _ => Relation::PartialOrd,
                };
                let places = [self.referent(left.clone())?, self.referent(right.clone())?];
                self.relate(relation, places).map(Value::Scalar)
            }
            ("clone", [value]) => self.cloned(value),
            ("into_iter", [items]) => self.iterator_of(items.clone()),

            ("fence", []) => {
                self.builder.fence();
                Ok(Value::unit())
            }
            (_, [atomic, operands @ ..]) if ATOMICS.contains(&(name, operands.len())) => {
                let place = self.referent(atomic.clone())?;
                let operands =
                    operands.iter().map(|operand| self.scalar(operand.clone())).collect::<Flow<Vec<_>>>()?;
                self.on_target(&place, &mut |this, target| this.atomic(name, target, &operands))
            }
            _ => {
                let operands =
                    arguments.into_iter().map(|value| self.scalar(value)).collect::<Flow<Vec<_>>>()?;
                scalar(self.scalar_intrinsic(name, &operands)?)
            }
        }
    }

    fn scalar_intrinsic(&mut self, name: &'static str, operands: &[Operand]) -> Flow<Operand> {
        let operation = match (name, operands) {
            ("min_of", [like]) => return Ok(Operand::of(like.ty(), like.ty().limits()[0])),
            ("max_of", [like]) => return Ok(Operand::of(like.ty(), like.ty().limits()[1])),
            ("bit_count", [like]) => return Ok(Operand::of(Scalar::U32, like.ty().bit_count().into())),
            ("is_signed", [like]) => return Ok(Operand::flag(like.ty().is_signed())),
            ("is_constant", [value]) => return Ok(Operand::flag(value.bits().is_some())),
            ("is_float", [like]) => return Ok(Operand::flag(like.ty().is_float())),
            ("is_half", [like]) => return Ok(Operand::flag(like.ty().is_half())),
            // `cast_like` casts `value` to the type of `like`, and `bits_like` reinterprets its bits as that type.
            ("cast_like", [like, value]) => return self.convert_scalar(*value, like.ty()),
            ("bits_like", [like, value]) => {
                return self.compute(Operation::Reinterpret(like.ty()), &[*value]);
            }
            ("to_unsigned", [value]) => Operation::Reinterpret(value.ty().unsigned()),
            ("select", _) => Operation::Select,
            ("wrapping_add", _) => Operation::Arithmetic(Arithmetic::Add),
            ("wrapping_sub", _) => Operation::Arithmetic(Arithmetic::Sub),
            ("wrapping_mul", _) => Operation::Arithmetic(Arithmetic::Mul),
            ("wrapping_shl", _) => Operation::Arithmetic(Arithmetic::Shl),
            ("wrapping_shr", _) => Operation::Arithmetic(Arithmetic::Shr),
            ("add_overflows", _) => Operation::Overflows(Arithmetic::Add),
            ("sub_overflows", _) => Operation::Overflows(Arithmetic::Sub),
            ("mul_overflows", _) => Operation::Overflows(Arithmetic::Mul),
            _ if BIT_FUNCTIONS.contains(&name) => Operation::Bits(name),
            _ if MATHS.contains(&(name, operands.len())) => Operation::Maths(name),
            _ => {
                return self
                    .malformed(&format!("there is no intrinsic `{name}` of {} arguments", operands.len()));
            }
        };
        self.compute(operation, operands)
    }

    /// The type of the user's call, or what it holds if it is an `Option` or a `Result`.
    fn success_type(&self) -> TypeName {
        let ty = self.context().result_type;
        success_variant(ty).and_then(|_| ty.arguments().first().copied()).unwrap_or(ty)
    }

    fn sample_of(&self, value: &Value) -> Value {
        self.sample_behind_references(&Place::at(Root::Fixed(value.clone())))
    }

    fn known_text(&self, text: &Value) -> Flow<&'static str> {
        match text {
            Value::Enum(choice) if choice.variants.len() == 1 => Ok(choice.variants[0].0),
            _ => self.malformed("a name is not a literal"),
        }
    }

    fn known_indices(&mut self, len: &Value) -> Flow<Vec<Value>> {
        let Some(len) = self.scalar(len.clone())?.bits() else {
            return self.malformed("an array's length is not known");
        };
        self.check_split_len(len as usize)?;
        Ok((0..len as usize).map(|index| Value::Scalar(Operand::index(index))).collect())
    }

    /// A long array that can be a table is filled by a loop, and any other item by item.
    fn array_from_fn(&mut self, len: &Value, function: &Value) -> Flow<Value> {
        let indices = self.known_indices(len)?;
        let function = self.new_local(function)?;
        let mut items = Vec::new();
        for index in &indices {
            items.push(self.call_value(function.clone(), vec![index.clone()])?);
            if indices.len() > MAX_NARROW_SCALARS
                && let [first] = &items[..]
                && fits_table(first)
            {
                let table = self.filled_table(indices.len(), first)?;
                return self.changed_in_place(&table, |this, array| {
                    let arguments = vec![array.reference(), function.reference()];
                    this.call_in_library(TypeName("Array"), "fill_after_first", arguments)
                });
            }
        }
        self.array(items)
    }

    fn items_from_fn(&mut self, len: &Value, function: &Value) -> Flow<Vec<Value>> {
        let indices = self.known_indices(len)?;
        let function = self.new_local(function)?;
        indices.into_iter().map(|index| self.call_value(function.clone(), vec![index])).collect()
    }

    fn scalars_of(&mut self, value: &Value) -> Flow<Vec<Operand>> {
        let parts = match value {
            Value::Scalar(operand) => return Ok(vec![*operand]),
            _ if value.field(CONVERTED).is_some() => return self.unexpected(value, "numbers"),
            Value::Record(record) => record.fields.iter().map(|(_, field)| field.clone()).collect(),
            Value::Reference(place) if place.targets.iter().any(|target| target.window.is_some()) => {
                vec![self.array_of(place)?]
            }
            Value::Reference(place) => vec![self.read(place)?],
            array => self.items(array)?,
        };
        Ok(parts.iter().map(|part| self.scalars_of(part)).collect::<Flow<Vec<_>>>()?.concat())
    }

    fn with_scalars(&mut self, shape: &Value, scalars: &mut dyn Iterator<Item = Operand>) -> Flow<Value> {
        match shape {
            Value::Scalar(_) => scalars
                .next()
                .map_or_else(|| self.malformed("there are too few scalars"), |next| Ok(Value::Scalar(next))),
            Value::Array(_) | Value::Table(_) => {
                let items = self
                    .items(shape)?
                    .iter()
                    .map(|item| self.with_scalars(item, scalars))
                    .collect::<Flow<_>>()?;
                self.array(items)
            }
            _ => shape.map_parts(&mut |part| self.with_scalars(part, scalars)),
        }
    }
}
