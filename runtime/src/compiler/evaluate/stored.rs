//! Converts between values and their stored forms: columns, items, captured bytes and constants. A template
//! names the stored scalars.
//!
//! The arrays of a wide element are moved by loops. Scalar by scalar, they would take minutes to compile.

use std::rc::Rc;

use device_elt_ir::Arithmetic;
use rustc_hash::FxHashMap;

use super::table::buffer_of;
use super::{Evaluator, Flow, shape};
use crate::compiler::flat::{Address, Contents, MAX_NARROW_SCALARS, Operand, Operation};
use crate::compiler::template::{CONVERTED, Marker, Template};
use crate::compiler::twin::{Data, ElementType};
use crate::compiler::value::{Enum, Step, Table, Value};
use crate::element::{Node, Scalar};

/// Gives the address of one scalar. Several markers name the same scalar in each item of an array, and the
/// address then picks the first item's.
pub(in crate::compiler) type Locate<'a> = &'a dyn Fn(&mut Evaluator, &[Marker]) -> Flow<Address>;

/// Makes a whole array from its items' templates, or gives `None` to have it assembled item by item.
type ArrayHook<'a> = &'a dyn Fn(&mut Evaluator, &[Value]) -> Flow<Option<Value>>;

/// Where [`Evaluator::store_by`] puts an element.
#[derive(Clone, Copy)]
struct Destination<'a> {
    locate: Locate<'a>,
    is_wide: bool,
    /// Whether the value holds the variant that this part is in. If not, zeros are stored.
    is_held: Operand,
}

fn is_wide(template: &Value) -> bool {
    template.operands().len() > MAX_NARROW_SCALARS
}

/// Whether an array whose items have these templates becomes a table.
fn is_table(items: &[Value]) -> bool {
    items.first().is_some_and(|item| shape::is_table(items.len(), item))
}

impl Evaluator {
    /// Makes the template, and remembers the declarations in it.
    pub(in crate::compiler) fn register_template(&mut self, node: &Node) -> Template {
        let mut template = Template::new(node);
        let declarations = template.declarations.drain(..);
        self.declarations.extend(declarations.map(|(path, declaration)| (path, Rc::new(declaration))));
        template
    }

    pub(in crate::compiler) fn template(&mut self, ty: ElementType) -> Rc<Template> {
        if let Some(known) = self.templates.get(&ty.name) {
            return known.clone();
        }
        let template = Rc::new(self.register_template(&(ty.describe)()));
        self.templates.insert(ty.name, template.clone());
        template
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

    /// The captured element whose bytes begin at `start`. Its long arrays are read where they are.
    pub(in crate::compiler) fn captured_element(&mut self, template: &Value, start: usize) -> Flow<Value> {
        let scalar =
            &mut |_: &mut Self, marker: Marker| Ok(Operand::Captured(marker.ty, start + marker.offset));
        let offsets = &|_: &mut Self, markers: &[Marker]| {
            Ok(Contents::Captured(markers.iter().map(|marker| start + marker.offset).collect()))
        };
        self.assembled_with(template, scalar, &|this, items| {
            let table = is_table(items).then(|| this.table_of(items, offsets)).transpose()?;
            Ok(table.map(|table| Value::Table(Rc::new(table))))
        })
    }

    /// The element whose stored scalars `source` gives.
    pub(in crate::compiler) fn assembled(
        &mut self,
        template: &Value,
        source: &mut dyn FnMut(&mut Self, Marker) -> Flow<Operand>,
    ) -> Flow<Value> {
        self.assembled_with(template, source, &|_, _| Ok(None))
    }

    fn assembled_with(
        &mut self,
        template: &Value,
        source: &mut dyn FnMut(&mut Self, Marker) -> Flow<Operand>,
        whole_array: ArrayHook<'_>,
    ) -> Flow<Value> {
        self.count_step()?;
        match template {
            Value::Scalar(marker) => source(self, Marker::of(*marker)).map(Value::Scalar),
            Value::Array(items) => {
                if let Some(array) = whole_array(self, items)? {
                    return Ok(array);
                }
                let items = items
                    .iter()
                    .map(|item| self.assembled_with(item, source, whole_array))
                    .collect::<Flow<_>>()?;
                self.array(items)
            }
            Value::Enum(choice) => {
                let stored = source(self, Marker::of(choice.tag))?;
                let tag = self.compute(Operation::Cast(Scalar::U32), &[stored])?;
                Value::Enum(Rc::new(Enum { tag, ..(**choice).clone() }))
                    .map_parts(&mut |part| self.assembled_with(part, source, whole_array))
            }
            _ => template.map_parts(&mut |part| self.assembled_with(part, source, whole_array)),
        }
    }

    /// Loads an element. If it is wide and cannot change, its long arrays are read where they are.
    pub(in crate::compiler) fn load_by(
        &mut self,
        template: &Value,
        locate: Locate<'_>,
        may_change: bool,
    ) -> Flow<Value> {
        let is_wide = is_wide(template);
        let load_scalar = &mut |this: &mut Self, marker| {
            let address = locate(this, &[marker])?;
            let loaded = this.builder.load(address);
            this.checked(loaded)
        };
        self.assembled_with(template, load_scalar, &|this, items| {
            if !(is_wide && is_table(items)) {
                return Ok(None);
            }
            let table = this.table_in_place(items, locate)?;
            Ok(Some(Value::Table(if may_change { this.copy_of_table(&table)? } else { Rc::new(table) })))
        })
    }

    /// A table that reads and writes the stored items in place. `items` are their templates.
    fn table_in_place(&mut self, items: &[Value], locate: Locate<'_>) -> Flow<Table> {
        self.table_of(items, &|this, markers| locate(this, markers).map(Contents::AliasOf))
    }

    /// A table for the stored items that have these templates. `contents` is given the markers of one scalar in
    /// each item, and says what that scalar's buffer holds.
    fn table_of(
        &mut self,
        items: &[Value],
        contents: &dyn Fn(&mut Self, &[Marker]) -> Flow<Contents>,
    ) -> Flow<Table> {
        let markers: Vec<_> = items.iter().map(Value::operands).collect();
        let mut scalar = 0;
        let buffers = items[0].map_operands(&mut |first| {
            let of_each_item = Vec::from_iter(markers.iter().map(|item| Marker::of(item[scalar])));
            scalar += 1;
            let contents = contents(self, &of_each_item)?;
            let buffer = self.builder.buffer(first.ty(), items.len(), contents);
            Ok(Operand::Constant(first.ty(), buffer as u128))
        })?;
        Ok(Table::new(items.len(), buffers))
    }

    /// Stores an element. As in an upload, the fields of the variants that it does not hold are zero.
    pub(in crate::compiler) fn store_by(
        &mut self,
        template: &Value,
        value: &Value,
        locate: Locate<'_>,
    ) -> Flow<()> {
        self.store_part(
            template,
            value,
            Destination { locate, is_wide: is_wide(template), is_held: Operand::flag(true) },
        )
    }

    fn store_part(&mut self, template: &Value, value: &Value, to: Destination<'_>) -> Flow<()> {
        match (template, &self.dereferenced(value.clone())?) {
            (Value::Array(items), value @ (Value::Unset | Value::Table(_)))
                if to.is_wide && is_table(items) =>
            {
                self.store_table(items, value, to)
            }
            (Value::Scalar(marker), Value::Unset) => {
                self.store_scalar(*marker, Operand::of(marker.ty(), 0), to)
            }
            (Value::Scalar(marker), Value::Scalar(operand)) => self.store_scalar(*marker, *operand, to),
            (_, Value::Unset) => {
                if let Value::Enum(declared) = template {
                    self.store_part(&Value::Scalar(declared.tag), &Value::Unset, to)?;
                }
                template
                    .map_parts(&mut |part| self.store_part(part, &Value::Unset, to).map(|()| Value::Unset))
                    .map(drop)
            }
            (Value::Array(templates), array) if array.array_len() == Some(templates.len()) => {
                let items = self.items(array)?;
                templates
                    .iter()
                    .zip(items)
                    .try_for_each(|(template, item)| self.store_part(template, &item, to))
            }
            (Value::Record(record), value)
                if record.fields.iter().all(|(name, _)| value.field(name).is_some()) =>
            {
                record.fields.iter().try_for_each(|(name, template)| {
                    self.store_part(template, &self.part(value, Step::Field(name))?, to)
                })
            }
            (Value::Enum(declared), Value::Enum(choice)) => self.store_enum(declared, choice, to),
            _ if template.field(CONVERTED).is_some() => self.unexpected(template, ""),
            (_, other) => self.unexpected(other, &format!("a {} to store", template.type_name())),
        }
    }

    fn store_scalar(&mut self, marker: Operand, value: Operand, to: Destination<'_>) -> Flow<()> {
        let value = self.compute(Operation::Select, &[to.is_held, value, Operand::of(marker.ty(), 0)])?;
        let address = (to.locate)(self, &[Marker::of(marker)])?;
        let stored = self.builder.store(address, value);
        self.checked(stored)
    }

    /// Stores a long array by a loop. `value` is a table, or else stands for zeros. `items` are the items' templates.
    fn store_table(&mut self, items: &[Value], value: &Value, to: Destination<'_>) -> Flow<()> {
        if value.array_len().is_some_and(|len| len != items.len()) {
            return self.unexpected(value, &format!("an array of {} to store", items.len()));
        }
        let target = self.table_in_place(items, to.locate)?;
        let first_markers = items[0].operands().into_iter().map(|marker| Marker::of(marker).offset);
        let buffers = target.buffers.operands().into_iter().map(buffer_of);
        let buffer_by_offset: FxHashMap<_, _> = first_markers.zip(buffers).collect();
        // Each item is stored as the first would be, but at its own index in the target's buffers.
        self.count_to(items.len(), &mut |this, index| {
            let item =
                if let Value::Table(table) = value { this.table_item(table, index)? } else { Value::Unset };
            let locate = |_: &mut Self, markers: &[Marker]| {
                Ok(Address::Buffer { buffer: buffer_by_offset[&markers[0].offset], index })
            };
            this.store_part(&items[0], &item, Destination { locate: &locate, ..to })
        })
    }

    fn store_enum(&mut self, declared: &Enum, choice: &Rc<Enum>, to: Destination<'_>) -> Flow<()> {
        let Some(positions) = declared.positions_of(choice) else {
            return self
                .fail(format!("a variant of {} is built under another name than its own", declared.ty));
        };
        let tag = self.renumbered(choice.tag, &positions, declared.variants.len())?;
        let tag = self.compute(Operation::Cast(declared.tag.ty()), &[tag])?;
        self.store_scalar(declared.tag, tag, to)?;
        for (name, template) in &declared.variants {
            let is_this = choice
                .position(name)
                .map_or(Ok(Operand::flag(false)), |position| self.is_variant(choice, position))?;
            let is_held = self.compute(Operation::Arithmetic(Arithmetic::BitAnd), &[to.is_held, is_this])?;
            let fields = self.part(&Value::Enum(choice.clone()), Step::Variant(name))?;
            self.store_part(template, &fields, Destination { is_held, ..to })?;
        }
        Ok(())
    }
}
