//! Between values and their stored form: columns, captured bytes and constants.

use std::rc::Rc;

use device_elt_ir::Arithmetic;

use super::{Evaluator, Flow};
use crate::compiler::flat::{Address, Cell, Operand, Operation};
use crate::compiler::template::{Marker, Template};
use crate::compiler::twin::{Data, ElementType};
use crate::compiler::value::{Enum, Root, Step, Target, Value};
use crate::element::{Node, Scalar};

/// A part of one row of an array.
struct Part {
    array: usize,
    row: Option<Operand>,
    template: Value,
    /// How many leaves further on than the template says it may be. `pick` is the index of the right one.
    leaf_distances: Vec<usize>,
    pick: Operand,
}

impl Part {
    fn cell(&self, marker: Marker) -> Cell {
        let leaves = self.leaf_distances.iter().map(|distance| marker.leaf + distance).collect();
        Cell::new(self.array, leaves, self.pick, marker.lane, self.row)
    }
}

type Sink<'a> = &'a mut dyn FnMut(&mut Evaluator, Marker, Operand) -> Flow<()>;

impl Evaluator {
    /// Makes the template, and remembers the declarations in it.
    pub(in crate::compiler) fn learn(&mut self, node: &Node) -> Template {
        let mut template = Template::new(node);
        let declarations = template.declarations.drain(..);
        self.declarations.extend(declarations.map(|(path, declaration)| (path, Rc::new(declaration))));
        template
    }

    pub(in crate::compiler) fn template(&mut self, ty: ElementType) -> Rc<Template> {
        if let Some(known) = self.templates.get(&ty.name) {
            return known.clone();
        }
        let template = Rc::new(self.learn(&(ty.describe)()));
        self.templates.insert(ty.name, template.clone());
        template
    }

    /// The element whose stored scalars `source` gives.
    pub(in crate::compiler) fn assembled(
        &mut self,
        template: &Value,
        source: &mut dyn FnMut(&mut Self, Marker) -> Flow<Operand>,
    ) -> Flow<Value> {
        self.count_step()?;
        match template {
            Value::Scalar(marker) => source(self, Marker::of(*marker)).map(Value::Scalar),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.assembled(item, source)).collect::<Flow<_>>()?;
                self.array(items)
            }
            Value::Enum(choice) => {
                let stored = source(self, Marker::of(choice.tag))?;
                let tag = self.compute(Operation::Cast(Scalar::U32), &[stored])?;
                Value::Enum(Rc::new(Enum { tag, ..(**choice).clone() }))
                    .map_parts(&mut |part| self.assembled(part, source))
            }
            _ => template.map_parts(&mut |part| self.assembled(part, source)),
        }
    }

    /// Gives `sink` each stored scalar of an element. As in an upload, the fields of the variants that it
    /// does not hold are zero.
    pub(in crate::compiler) fn take_apart(
        &mut self,
        template: &Value,
        value: &Value,
        sink: Sink<'_>,
    ) -> Flow<()> {
        self.take_apart_if(Operand::flag(true), template, value, sink)
    }

    fn take_apart_if(
        &mut self,
        is_held: Operand,
        template: &Value,
        value: &Value,
        sink: Sink<'_>,
    ) -> Flow<()> {
        match (template, &self.dereferenced(value.clone())?) {
            (_, Value::Unset) => template
                .operands()
                .into_iter()
                .try_for_each(|marker| sink(self, Marker::of(marker), Operand::of(marker.ty(), 0))),
            (Value::Scalar(marker), Value::Scalar(operand)) => {
                let stored =
                    self.compute(Operation::Select, &[is_held, *operand, Operand::of(marker.ty(), 0)])?;
                sink(self, Marker::of(*marker), stored)
            }
            (Value::Array(templates), array) if array.array_len() == Some(templates.len()) => {
                let items = self.items(array)?;
                templates
                    .iter()
                    .zip(items)
                    .try_for_each(|(template, item)| self.take_apart_if(is_held, template, &item, sink))
            }
            (Value::Record(record), value)
                if record.fields.iter().all(|(name, _)| value.field(name).is_some()) =>
            {
                record.fields.iter().try_for_each(|(name, template)| {
                    self.take_apart_if(is_held, template, &self.part(value, Step::Field(name))?, sink)
                })
            }
            (Value::Enum(declared), value @ Value::Enum(choice)) => {
                let Some(positions) = choice
                    .variants
                    .iter()
                    .map(|(name, _)| declared.position(name))
                    .collect::<Option<Vec<_>>>()
                else {
                    return self.fail(format!(
                        "a variant of {} is built under another name than its own",
                        declared.ty
                    ));
                };
                let tag = self.renumbered(choice.tag, &positions, declared.variants.len())?;
                let tag = self.compute(Operation::Cast(declared.tag.ty()), &[tag])?;
                self.take_apart_if(is_held, &Value::Scalar(declared.tag), &Value::Scalar(tag), sink)?;
                for (name, template) in &declared.variants {
                    let is_this = choice
                        .position(name)
                        .map_or(Ok(Operand::flag(false)), |position| self.is_variant(choice, position))?;
                    let is_held =
                        self.compute(Operation::Arithmetic(Arithmetic::BitAnd), &[is_held, is_this])?;
                    self.take_apart_if(is_held, template, &self.part(value, Step::Variant(name))?, sink)?;
                }
                Ok(())
            }
            _ if template.field(crate::compiler::template::CONVERTED).is_some() => {
                self.unexpected(template, "")
            }
            (_, other) => self.unexpected(other, &format!("a {} to store", template.type_name())),
        }
    }

    pub(super) fn constant(&mut self, data: &Data) -> Flow<Value> {
        match data {
            Data::Element(ty, row) => {
                let template = self.template(*ty);
                self.assembled(&template.value, &mut |_, marker| Ok(marker.read(row)))
            }
            Data::Reference(inner) => self.constant(inner).map(Value::shared),
            Data::Items(items) => {
                let items = items.iter().map(|item| self.constant(item)).collect::<Flow<_>>()?;
                self.array(items)
            }
            Data::Text(text) => Ok(Value::text(text)),
        }
    }

    /// Follows a target in one of the launch's arrays. Stops early at a lane that is picked at run time,
    /// and then gives the index and the rest of the path too.
    fn part_at<'t>(&mut self, target: &'t Target) -> Flow<(Part, &'t [Step])> {
        let (array, row, mut path) = match (&target.root, &target.path[..]) {
            (Root::OwnRow(array), path) => (*array, None, path),
            (Root::Rows(array), [Step::Index(row), path @ ..]) => (*array, Some(*row), path),
            _ => return self.fail("a slice is used where device code needs a value of known size"),
        };
        let template = self.array_templates[array].clone();
        let mut part = Part { array, row, template, leaf_distances: vec![0], pick: Operand::index(0) };
        while let [step, rest @ ..] = path {
            part.template = match (&part.template, *step) {
                (Value::Array(items), Step::Index(Operand::Constant(_, index))) => {
                    items.get(index as usize).cloned().unwrap_or(Value::Unset)
                }
                (Value::Array(items), Step::Index(index)) => {
                    let first_leaf =
                        |item: &Value| item.operands().iter().map(|marker| Marker::of(*marker).leaf).min();
                    let stride = items.get(1).and_then(first_leaf).zip(items.first().and_then(first_leaf));
                    let stride = stride.map_or(0, |(second, first)| second - first);
                    if stride == 0 {
                        break;
                    }
                    let distances = part
                        .leaf_distances
                        .iter()
                        .flat_map(|outer| (0..items.len()).map(move |item| outer + item * stride));
                    part.leaf_distances = distances.collect();
                    let outer = self.compute(
                        Operation::Arithmetic(Arithmetic::Mul),
                        &[part.pick, Operand::index(items.len())],
                    )?;
                    part.pick = self.compute(Operation::Arithmetic(Arithmetic::Add), &[outer, index])?;
                    items[0].clone()
                }
                (template, step) => self.part(template, step)?,
            };
            path = rest;
        }
        Ok((part, path))
    }

    /// Does `action` on the part at `target`. The lanes of one column are told apart by a branch.
    fn on_part(
        &mut self,
        target: &Target,
        action: &mut dyn FnMut(&mut Self, &Part) -> Flow<Value>,
    ) -> Flow<Value> {
        let (part, rest) = self.part_at(target)?;
        let [Step::Index(lane), ..] = rest else { return action(self, &part) };
        let position = target.path.len() - rest.len();
        self.switch(*lane, part.template.array_len().unwrap_or(0), &mut |this, lane| {
            let mut target = target.clone();
            target.path[position] = Step::Index(Operand::index(lane));
            this.on_part(&target, action)
        })
    }

    pub(super) fn load(&mut self, target: &Target) -> Flow<Value> {
        self.on_part(target, &mut |this, part| {
            this.assembled(&part.template, &mut |this, marker| {
                let loaded = this.builder.load(Address::Column(part.cell(marker)));
                this.checked(loaded)
            })
        })
    }

    pub(super) fn store(&mut self, target: &Target, value: &Value) -> Flow<()> {
        // All of it is read first, in case it refers to this very row.
        let value = self.dereferenced(value.clone())?;
        let stored = self.on_part(target, &mut |this, part| {
            let mut store = |this: &mut Self, marker, operand| {
                let stored = this.builder.store(Address::Column(part.cell(marker)), operand);
                this.checked(stored)
            };
            this.take_apart(&part.template, &value, &mut store).map(|()| Value::Unset)
        });
        stored.map(drop)
    }

    /// One of the flat form's atomic functions, on the atomic at `target`.
    pub(super) fn atomic(
        &mut self,
        name: &'static str,
        target: &Target,
        operands: &[Operand],
    ) -> Flow<Value> {
        self.on_part(target, &mut |this, part| {
            let Some(Value::Scalar(marker)) = part.template.field("cell") else {
                return this.unexpected(&part.template, "an atomic of an array");
            };
            let old = this.builder.atomic(name, part.cell(Marker::of(*marker)), operands);
            this.checked(old).map(Value::Scalar)
        })
    }
}
