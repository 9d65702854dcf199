//! Writes the flat form as C++, over `support.cuh`. No name of the user's goes into it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use device_elt_ir::Comparison;
use rustc_hash::FxHashMap;

use super::parameters::Members;
use super::prune::prune;
use super::{
    Access, Address, Builder, Cell, Checked, Contents, Exit, Function, Instruction, Operand, Operation,
    Parameters, Source, Variable,
};
use crate::element::Scalar;
use crate::kernel::HALF_CONVERSIONS;
use crate::memory::{PANIC_NUMBERS, PANIC_RECORDS};

/// For one thread's arrays. A GPU reserves that much for every thread that it can hold, and on the
/// host backend it must fit a stack.
const MAX_LOCAL_BYTES: usize = 64 << 10;

/// The source, in the namespace `rust`, and the layout of its `Parameters`. `item` has the types of the
/// scalars of `Item`.
pub(in crate::compiler) fn print(mut builder: Builder, item: &[Scalar]) -> Checked<(String, Parameters)> {
    let mut functions = std::mem::take(&mut builder.functions);
    functions.iter_mut().for_each(prune);
    let mut printer = Printer { builder: &builder, members: Members::default(), constants: BTreeSet::new() };
    let bodies = functions.iter().map(|function| printer.function(function)).collect::<Checked<String>>()?;

    let mut text = format!(
        "#define PANIC_RECORDS {PANIC_RECORDS}\n#define PANIC_NUMBERS {PANIC_NUMBERS}\n{HALF_CONVERSIONS}\n{}\nnamespace rust {{\n\n",
        include_str!("support.cuh")
    );
    let mut exits = functions.iter().flat_map(|function| &function.blocks).map(|block| &block.exit);
    let parameters = printer.members.declare(exits.any(|exit| matches!(exit, Exit::Panic(..))), &mut text);
    text += &item_struct(item);
    for id in printer.constants {
        let buffer = &builder.buffers[id];
        let Contents::Constant(values) = &buffer.contents else { continue };
        let ty = buffer.ty.unsigned();
        let values: Vec<_> = values.iter().map(|&bits| constant(ty, bits)).collect();
        _ = writeln!(
            text,
            "static __device__ const {} table{id}[] = {{{}}};\n",
            cpp_type(ty),
            values.join(", ")
        );
    }
    Ok((text + &bodies + "} // namespace rust\n", parameters))
}

/// The widest come first, so that only the end is padded.
fn item_struct(item: &[Scalar]) -> String {
    let mut order: Vec<_> = item.iter().enumerate().collect();
    order.sort_by_key(|(_, ty)| std::cmp::Reverse(ty.size()));
    let members: String =
        order.iter().map(|(index, ty)| format!("    {} s{index};\n", cpp_type(**ty))).collect();
    format!("struct Item {{\n{members}}};\n\n")
}

fn cpp_type(ty: Scalar) -> &'static str {
    if ty == Scalar::Char { "u32" } else { ty.rust_name() }
}

/// Memory may hold any byte where a `bool` should be.
fn stored_type(ty: Scalar) -> &'static str {
    if ty == Scalar::Bool { "u8" } else { cpp_type(ty) }
}

fn constant(ty: Scalar, bits: u128) -> String {
    let name = cpp_type(ty);
    match ty {
        Scalar::F32 | Scalar::F64 => {
            format!("reinterpret<{name}>({}) /* {:?} */", constant(ty.unsigned(), bits), ty.float(bits))
        }
        _ if bits > u64::MAX.into() => {
            format!("{name}(u128({:#x}ull) << 64 | {:#x}ull)", bits >> 64, bits as u64)
        }
        _ => format!("{name}({bits}ull)"),
    }
}

struct Printer<'a> {
    builder: &'a Builder,
    members: Members,
    /// The buffers of constants that are used.
    constants: BTreeSet<usize>,
}

/// What one function uses.
#[derive(Default)]
struct Locals {
    /// Numbered in the order of their first use, so that the text does not depend on what was undone.
    variables: FxHashMap<Variable, usize>,
    declarations: String,
    buffers: BTreeSet<usize>,
    /// The array and leaf of each column that it writes.
    written: BTreeSet<(usize, usize)>,
    /// The written columns that it reaches in one way only. Each becomes a `__restrict__` parameter,
    /// with this type and argument.
    restricted: BTreeMap<(usize, usize), Option<(String, String)>>,
}

impl Locals {
    fn new(function: &Function) -> Self {
        let mut locals = Self::default();
        let mut picked = BTreeSet::new();
        for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
            let (Instruction::Load(_, Address::Column(cell)) | Instruction::Store(Address::Column(cell), _)) =
                instruction
            else {
                continue;
            };
            let columns = cell.leaves.iter().map(|&leaf| (cell.array, leaf));
            if cell.leaves.len() > 1 {
                picked.extend(columns.clone());
            }
            if let Instruction::Store(..) = instruction {
                locals.written.extend(columns);
            }
        }
        locals.restricted = locals.written.difference(&picked).map(|&column| (column, None)).collect();
        locals
    }

    fn name(&mut self, variable: Variable) -> String {
        let next = self.variables.len();
        let number = *self.variables.entry(variable).or_insert(next);
        if number == next {
            _ = writeln!(self.declarations, "    {} v{number} = 0;", cpp_type(variable.ty));
        }
        format!("v{number}")
    }
}

impl Printer<'_> {
    fn function(&mut self, function: &Function) -> Checked<String> {
        let mut locals = Locals::new(function);
        let mut body = String::new();
        let mut panic_numbers = None;
        for (id, block) in function.blocks.iter().enumerate() {
            _ = writeln!(body, "b{id}:");
            for instruction in &block.instructions {
                _ = writeln!(body, "    {};", self.instruction(instruction, &mut locals));
            }
            _ = writeln!(body, "    {}", self.exit(&block.exit, &mut locals));
            if let Exit::Panic(_, numbers) = &block.exit {
                panic_numbers = panic_numbers.max(Some(numbers.len().max(1)));
            }
        }
        if let Some(count) = panic_numbers {
            _ = writeln!(locals.declarations, "    u32 site = 0;\n    u64 numbers[{count}] = {{}};");
            body += "panic:\n    report_panic(p.panics, row, site, numbers);\n    return false;\n";
        }

        let mut local_bytes = 0usize;
        for &id in &locals.buffers {
            let buffer = &self.builder.buffers[id];
            local_bytes = local_bytes.saturating_add(buffer.len.saturating_mul(buffer.ty.size()));
            _ = writeln!(
                locals.declarations,
                "    {} array{id}[{}] = {{}};",
                cpp_type(buffer.ty),
                buffer.len
            );
        }
        if local_bytes > MAX_LOCAL_BYTES {
            return Err(format!(
                "its local arrays and their copies take {local_bytes} bytes, but a thread has {MAX_LOCAL_BYTES}"
            ));
        }

        let (mut parameters, mut arguments) = (String::new(), String::new());
        for ((array, leaf), column) in &locals.restricted {
            let Some((ty, argument)) = column else { continue };
            _ = write!(parameters, ", {ty} __restrict__ column{array}_{leaf}");
            _ = write!(arguments, ", {argument}");
        }
        let (name, declarations) = (function.name, locals.declarations);
        let common = "const Parameters& p, usize row, const Item* items, Item& result";
        Ok(format!(
            "RUST_FN bool {name}_with_columns({common}{parameters}) {{\n{declarations}{body}}}\n\n\
             RUST_FN bool {name}({common}) {{\n    return {name}_with_columns(p, row, items, result{arguments});\n}}\n\n"
        ))
    }

    fn operand(&mut self, operand: Operand, locals: &mut Locals) -> String {
        match operand {
            Operand::Constant(ty, bits) => constant(ty, bits),
            Operand::Variable(variable) => locals.name(variable),
            Operand::Captured(ty, offset) => {
                let member = self
                    .members
                    .expression(stored_type(ty), vec![Source::Captured { offset, size: ty.size() }]);
                if ty == Scalar::Bool { format!("bool({member})") } else { member }
            }
            Operand::Length(array) => self.members.expression("usize", vec![Source::Length { array }]),
            Operand::Row => "row".into(),
            Operand::Item(_, item, scalar) => format!("items[{item}].s{scalar}"),
        }
    }

    fn operands(&mut self, operands: &[Operand], locals: &mut Locals) -> Vec<String> {
        operands.iter().map(|&operand| self.operand(operand, locals)).collect()
    }

    fn instruction(&mut self, instruction: &Instruction, locals: &mut Locals) -> String {
        let (guard, statement) = match instruction {
            Instruction::Set(result, operation, operands) => {
                let value = operation_text(*operation, operands[0].ty(), &self.operands(operands, locals));
                (None, format!("{} = {value}", locals.name(*result)))
            }
            Instruction::Load(result, address) => {
                let (guard, place) = self.address(address, locals);
                let value = match address {
                    Address::Column(cell) if self.is_read_only(cell, locals) => {
                        format!("read_only(&{place})")
                    }
                    _ => place,
                };
                let value = guard.map_or(value.clone(), |guard| format!("{guard} ? {value} : 0"));
                (None, format!("{} = {value}", locals.name(*result)))
            }
            Instruction::Store(address, value) => {
                let (guard, place) = self.address(address, locals);
                (guard, format!("{place} = {}", self.operand(*value, locals)))
            }
            Instruction::Atomic(old, name, cell, operands) => {
                let (guard, place) = self.cell(cell, locals);
                let operands: String =
                    self.operands(operands, locals).iter().map(|text| format!(", {text}")).collect();
                (guard, format!("{} = {name}(&{place}{operands})", locals.name(*old)))
            }
            Instruction::Fence => (None, "__threadfence()".into()),
            Instruction::KeepLoop => (None, "RUST_KEEP_LOOP".into()),
        };
        guard.map_or(statement.clone(), |guard| format!("if ({guard}) {statement}"))
    }

    /// Whether no thread writes it, and one load fetches it.
    fn is_read_only(&self, cell: &Cell, locals: &Locals) -> bool {
        let array = &self.builder.arrays[cell.array];
        let is_written = |leaf: &usize| locals.written.contains(&(cell.array, *leaf));
        let may_be_written = array.access == Access::WriteOwn && cell.leaves.iter().any(is_written);
        !may_be_written && array.layout.leaves()[cell.leaves[0]].ty.lanes() == 1
    }

    /// The condition under which it is in bounds, and the C++ lvalue. Rust's own bounds check has
    /// usually come just before, and the C++ compiler then drops this one.
    fn address(&mut self, address: &Address, locals: &mut Locals) -> (Option<String>, String) {
        let (id, index) = match address {
            Address::Column(cell) => return self.cell(cell, locals),
            Address::Buffer { buffer, index } => (*buffer, self.operand(*index, locals)),
        };
        let buffer = &self.builder.buffers[id];
        let place = match &buffer.contents {
            Contents::Local => {
                locals.buffers.insert(id);
                format!("array{id}[{index}]")
            }
            Contents::Constant(_) => {
                self.constants.insert(id);
                format!("reinterpret<{}>(table{id}[{index}])", stored_type(buffer.ty))
            }
            Contents::Captured(offsets) => {
                let sources =
                    offsets.iter().map(|&offset| Source::Captured { offset, size: buffer.ty.size() });
                format!("{}[{index}]", self.members.expression(stored_type(buffer.ty), sources.collect()))
            }
        };
        (Some(format!("{index} < {}", buffer.len)), place)
    }

    fn cell(&mut self, cell: &Cell, locals: &mut Locals) -> (Option<String>, String) {
        let array = cell.array;
        let leaf = &self.builder.arrays[array].layout.leaves()[cell.leaves[0]];
        let scalar = stored_type(leaf.ty.scalar);
        let (pointer, lane) = match leaf.ty.lanes() {
            1 => (format!("{scalar}*"), String::new()),
            lanes => (format!("Lanes<{scalar}, {lanes}, {}>*", leaf.align), format!(".lanes[{}]", cell.lane)),
        };
        let sources = cell.leaves.iter().map(|&leaf| Source::Column { array, leaf });
        let mut column = self.members.expression(&pointer, sources.collect());
        let mut guards = Vec::new();
        if cell.leaves.len() > 1 {
            let pick = self.operand(cell.pick, locals);
            guards.push(format!("{pick} < {}", cell.leaves.len()));
            column = format!("{column}[{pick}]");
        } else if let Some(restricted) = locals.restricted.get_mut(&(array, cell.leaves[0])) {
            *restricted = Some((pointer, column));
            column = format!("column{array}_{}", cell.leaves[0]);
        }
        let row = self.operand(cell.row.unwrap_or(Operand::Row), locals);
        if cell.row.is_some() {
            guards.push(format!("{row} < {}", self.operand(Operand::Length(array), locals)));
        }
        ((!guards.is_empty()).then(|| guards.join(" && ")), format!("{column}[{row}]{lane}"))
    }

    fn exit(&mut self, exit: &Exit, locals: &mut Locals) -> String {
        let operands = self.operands(exit.operands(), locals);
        let assignments = |assign: fn(usize, &String) -> String| -> String {
            operands.iter().enumerate().map(|(index, value)| assign(index, value)).collect()
        };
        match exit {
            Exit::Jump(block) => format!("goto b{block};"),
            Exit::Branch(_, [yes, no]) => format!("if ({}) goto b{yes}; else goto b{no};", operands[0]),
            Exit::Panic(site, _) => {
                format!(
                    "{}site = {site}; goto panic;",
                    assignments(|index, value| format!("numbers[{index}] = {value}; "))
                )
            }
            Exit::Return(_) => {
                format!("{}return true;", assignments(|index, value| format!("result.s{index} = {value}; ")))
            }
            Exit::Skip => "return false;".into(),
        }
    }
}

/// `ty` is the first operand's.
fn operation_text(operation: Operation, ty: Scalar, operands: &[String]) -> String {
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    match operation {
        Operation::Copy => operands[0].clone(),
        Operation::Arithmetic(operator) => call(&format!("op_{}", operator.method())),
        Operation::Overflows(operator) => call(&format!("{}_overflows", operator.method())),
        Operation::Compare(comparison) => format!("{} {} {}", operands[0], symbol(comparison), operands[1]),
        Operation::Negate => call("op_neg"),
        Operation::Not => call("op_not"),
        Operation::Select => format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
        Operation::Cast(to) if ty.is_half() || to.is_half() => {
            call(&format!("{}_to_{}", ty.rust_name(), to.rust_name()))
        }
        Operation::Cast(to) if ty.is_float() && to.is_integer() => {
            call(&format!("saturate<{}>", cpp_type(to)))
        }
        Operation::Cast(to) => call(cpp_type(to)),
        Operation::Reinterpret(to) => call(&format!("reinterpret<{}>", cpp_type(to))),
        Operation::Maths(name) => call(&format!("::{name}{}", if ty == Scalar::F32 { "f" } else { "" })),
        Operation::Bits(name) => call(name),
    }
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "==",
        Comparison::Ne => "!=",
        Comparison::Lt => "<",
        Comparison::Le => "<=",
        Comparison::Gt => ">",
        Comparison::Ge => ">=",
    }
}
