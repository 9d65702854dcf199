//! Writes the flat form as C++, over `support.cuh`. No name of the user's goes into it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use device_elt_ir::Arithmetic;
use rustc_hash::FxHashMap;

use super::fetch::Column;
use super::parameters::Members;
use super::spelling::{constant, cpp_type, lane_of, operation_text, row_type, stored_type};
use super::{
    Access, Address, BlockId, Builder, Cell, Checked, Contents, Exit, Function, Instruction, ItemRole,
    LoopKind, Operand, Operation, Role, Source, Spacing, Variable,
};
use crate::element::{Leaf, Scalar};

/// The limit for one thread's local arrays. A GPU reserves their size for every thread that it can hold, and
/// on the host backend they must fit a stack.
const MAX_LOCAL_BYTES: usize = 64 << 10;
/// With more written columns than this, none is `__restrict__`: each such pointer slows the C++ compiler's work on
/// every load and store.
const MAX_RESTRICTED: usize = 64;
/// A wide function's straight code is cut after this many stores: see `RUST_CUT` in `support.cuh`.
const STORES_BETWEEN_CUTS: usize = 32;

pub(super) struct Printer<'a> {
    builder: &'a Builder,
    /// The members of `Input`.
    fetched: &'a [Column],
    pub(super) members: Members,
    /// The buffers of constants that are used.
    pub(super) constants: BTreeSet<usize>,
    /// Whether a function zeroes its row of the output when it panics, and so needs `OUTPUT_COLUMNS`.
    pub(super) zeroes_output: bool,
}

/// The parts of a cell's C++ lvalue.
struct CellText {
    /// The condition under which the cell is in bounds, unless it always is.
    guard: Option<String>,
    column: String,
    row: String,
    /// Empty, unless the column holds vectors.
    lane: String,
}

/// What one function uses.
#[derive(Default)]
struct Locals {
    /// Numbered in the order of their first use, so that the text does not depend on what was undone.
    variables: FxHashMap<Variable, usize>,
    declarations: String,
    buffers: BTreeSet<usize>,
    written: BTreeSet<Column>,
    /// The arrays in which the thread has a list of its own. `read_ahead` has their columns that are loaded ahead.
    lists: BTreeSet<usize>,
    read_ahead: BTreeSet<Column>,
    /// An unrolled loop loads several items at once by itself, so a function that has one reads nothing ahead.
    has_an_unrolled_loop: bool,
    /// The written columns that the function never picks at run time, and so reaches through one pointer
    /// only. Each becomes a `__restrict__` parameter, with this type and argument.
    restricted: BTreeMap<Column, Option<(String, String)>>,
}

impl Locals {
    fn new(function: &Function) -> Self {
        let stores = function
            .instructions()
            .filter(|instruction| matches!(instruction, Instruction::Store(..) | Instruction::StoreIf(..)));
        let cells = stores.filter_map(Instruction::cell);
        let written: BTreeSet<_> =
            cells.flat_map(|cell| cell.leaves.iter().map(|&leaf| (cell.array, leaf))).collect();
        let picked = function.picked_columns();
        let mut restricted: BTreeMap<_, _> =
            written.difference(&picked).map(|&column| (column, None)).collect();
        if restricted.len() > MAX_RESTRICTED {
            restricted.clear();
        }
        Self { written, restricted, has_an_unrolled_loop: function.has_an_unrolled_loop(), ..Self::default() }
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

impl<'a> Printer<'a> {
    pub(super) fn new(builder: &'a Builder, fetched: &'a [Column]) -> Self {
        Self {
            builder,
            fetched,
            members: Members::default(),
            constants: BTreeSet::new(),
            zeroes_output: false,
        }
    }

    fn leaf(&self, (array, leaf): Column) -> &'static Leaf {
        &self.builder.arrays[array].layout.leaves()[leaf]
    }

    /// `Input`, and the function that loads it.
    pub(super) fn fetch_function(&mut self) -> String {
        let mut members = String::new();
        let mut loads = String::new();
        for (index, &column @ (array, leaf)) in self.fetched.iter().enumerate() {
            let ty = row_type(self.leaf(column));
            let pointer = self.members.expression(&format!("{ty}*"), Source::Column { array, leaf });
            _ = writeln!(members, "    {ty} c{index};");
            _ = writeln!(loads, "    input.c{index} = {pointer}[row];");
        }
        format!(
            "struct Input {{\n{members}}};\n\n\
             RUST_FN Input fetch(const Parameters& p, usize row) {{\n    Input input;\n{loads}    return input;\n}}\n\n"
        )
    }

    pub(super) fn function(&mut self, function: &Function, is_inlined: bool) -> Checked<String> {
        let mut locals = Locals::new(function);
        let mut body = String::new();
        let mut panic_numbers = None;
        let is_wide = function.is_wide();
        let mut stores_since_cut = 0;
        let mut cut_count = 0;
        for (id, block) in function.blocks.iter().enumerate() {
            _ = writeln!(body, "b{id}:");
            if block.starts_an_unrolled_loop() {
                _ = writeln!(body, "    RUST_UNROLL(b{id}_again);");
            }
            let label =
                |target: BlockId| match target <= id && function.blocks[target].starts_an_unrolled_loop() {
                    true => format!("b{target}_again"),
                    false => format!("b{target}"),
                };
            for instruction in &block.instructions {
                _ = writeln!(body, "    {};", self.instruction(instruction, &mut locals));
                stores_since_cut += usize::from(instruction.stores_a_result());
                if is_wide && stores_since_cut == STORES_BETWEEN_CUTS {
                    cut_count += 1;
                    _ = writeln!(body, "    RUST_CUT({cut_count});");
                    stores_since_cut = 0;
                }
            }
            _ = writeln!(body, "    {}", self.exit(&block.exit, label, &mut locals));
            if let Exit::Panic(_, numbers) = &block.exit {
                panic_numbers = panic_numbers.max(Some(numbers.len().max(1)));
            }
        }
        if let Some(count) = panic_numbers {
            _ = writeln!(locals.declarations, "    u32 site = 0;\n    u64 numbers[{count}] = {{}};");
            body += "panic:\n    report_panic(p.panics, row, site, numbers);\n    return false;\n";
        }

        if !locals.lists.is_empty() && function.role != Role::Produce {
            return Err("it uses a row's list where it has no row".into());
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

        let mut parameters = String::new();
        let mut arguments = String::new();
        for ((array, leaf), column) in &locals.restricted {
            let Some((ty, argument)) = column else { continue };
            _ = write!(parameters, ", {ty} __restrict__ column{array}_{leaf}");
            _ = write!(arguments, ", {argument}");
        }
        let (name, declared, passed) = signature(function.role);
        let declarations = locals.declarations;
        let kind = if is_inlined { "RUST_FN" } else { "__device__ __noinline__" };
        let call = format!("{name}_with_columns({passed}{arguments})");
        // The row is zeroed out here, where the columns' `__restrict__` pointers no longer exist.
        let outer_body = if panic_numbers.is_some() && self.writes_output(function.role) {
            self.zeroes_output = true;
            format!("if ({call}) return true;\n    zero_row(p, OUTPUT_COLUMNS, row);\n    return false;")
        } else {
            format!("return {call};")
        };
        Ok(format!(
            "RUST_FN bool {name}_with_columns({declared}{parameters}) {{\n{declarations}{body}}}\n\n\
             {kind} bool {name}({declared}) {{\n    {outer_body}\n}}\n\n"
        ))
    }

    /// Whether the output has columns, and the function of this role is the one that writes their row `row`.
    fn writes_output(&self, role: Role) -> bool {
        let Some(output) = self.builder.arrays.last() else { return false };
        let is_writer = matches!(
            (output.access, role),
            (Access::WriteOwn, Role::Produce) | (Access::Output, Role::Consume | Role::ConsumeNothing)
        );
        is_writer && !output.layout.leaves().is_empty()
    }

    fn operand(&mut self, operand: Operand, locals: &mut Locals) -> String {
        match operand {
            Operand::Constant(ty, bits) => constant(ty, bits),
            Operand::Variable(variable) => locals.name(variable),
            Operand::Captured(ty, offset) => {
                let member =
                    self.members.expression(stored_type(ty), Source::Captured { offset, size: ty.size() });
                if ty == Scalar::Bool { format!("bool({member})") } else { member }
            }
            Operand::Length(array) => match self.own_list(array, locals) {
                Some(list) => format!("{list}.len"),
                None => self.members.expression("usize", Source::Length { array }),
            },
            Operand::Row => "row".into(),
            Operand::Item(_, item, position) => {
                format!("item{item}.{}", self.builder.item.member(position, ""))
            }
            Operand::Fetched(ty, index, lane) => {
                format!("{}(input.c{index}{})", cpp_type(ty), lane_of(self.leaf(self.fetched[index]), lane))
            }
        }
    }

    /// The name of the thread's `OwnList` in this array, if it has one there.
    fn own_list(&mut self, array: usize, locals: &mut Locals) -> Option<String> {
        let spacing = self.builder.arrays[array].access.spacing()?;
        if locals.lists.insert(array) {
            let numbers =
                |this: &mut Self, array| this.members.expression("usize*", Source::Column { array, leaf: 0 });
            let list = match spacing {
                Spacing::EndToEnd { offsets } => {
                    format!("OwnList::end_to_end({}, row)", numbers(self, offsets))
                }
                Spacing::Interleaved { room, lens } => {
                    let room = self.operand(Operand::Captured(Scalar::Usize, room), locals);
                    let lens = lens.map_or("nullptr".into(), |lens| numbers(self, lens));
                    format!("OwnList::interleaved({lens}, {room}, row, p.rows)")
                }
            };
            _ = writeln!(locals.declarations, "    const OwnList list{array} = {list};");
        }
        Some(format!("list{array}"))
    }

    /// A load from an interleaved list that starts the load of the next item too. The items lie far apart,
    /// and a bounds check in the loop keeps the C++ compiler from loading ahead by itself. No thread writes `cell`.
    fn read_ahead(&mut self, cell: &Cell, locals: &mut Locals) -> Option<String> {
        let (&[leaf], Some(index)) = (&cell.leaves[..], cell.row) else { return None };
        let array = cell.array;
        let is_interleaved =
            matches!(self.builder.arrays[array].access.spacing()?, Spacing::Interleaved { .. });
        if !is_interleaved || locals.has_an_unrolled_loop {
            return None;
        }
        let ty = row_type(self.leaf((array, leaf)));
        let column = self.members.expression(&format!("{ty}*"), Source::Column { array, leaf });
        let list = self.own_list(array, locals)?;
        if locals.read_ahead.insert((array, leaf)) {
            _ = writeln!(locals.declarations, "    ReadAhead<{ty}> ahead{array}_{leaf}({column}, {list});");
        }
        Some(format!("ahead{array}_{leaf}.read({})", self.operand(index, locals)))
    }

    fn operands(&mut self, operands: &[Operand], locals: &mut Locals) -> Vec<String> {
        operands.iter().map(|&operand| self.operand(operand, locals)).collect()
    }

    fn instruction(&mut self, instruction: &Instruction, locals: &mut Locals) -> String {
        let (guard, statement) = match instruction {
            // Only in this very form does fast maths turn the reciprocal of a root into one instruction.
            Instruction::Set(result, Operation::Arithmetic(Arithmetic::Div), operands)
                if operands[0] == Operand::of(Scalar::F32, 1f32.to_bits().into()) =>
            {
                let divisor = self.operand(operands[1], locals);
                (None, format!("{} = 1.0f / {divisor}", locals.name(*result)))
            }
            Instruction::Set(result, operation, operands) => {
                let value = operation_text(*operation, operands[0].ty(), &self.operands(operands, locals));
                (None, format!("{} = {value}", locals.name(*result)))
            }
            Instruction::Load(result, address) => {
                let (guard, value) = match address {
                    Address::Column(cell) if self.is_read_only(cell, locals) => self.read_only(cell, locals),
                    _ => self.address(address, locals),
                };
                let value = guard.map_or(value.clone(), |guard| format!("{guard} ? {value} : 0"));
                (None, format!("{} = {value}", locals.name(*result)))
            }
            Instruction::Store(address, value) => {
                let (guard, place) = self.address(address, locals);
                (guard, format!("{place} = {}", self.operand(*value, locals)))
            }
            Instruction::StoreIf(condition, cell, value) => {
                let (guard, place) = self.cell(cell, locals);
                let condition = self.operand(*condition, locals);
                let guard = guard.unwrap_or("true".into());
                (
                    None,
                    format!(
                        "RUST_STORE_IF({condition} & ({guard}), {place}, {})",
                        self.operand(*value, locals)
                    ),
                )
            }
            Instruction::Atomic(old, name, cell, operands) => {
                let (guard, place) = self.cell(cell, locals);
                let operands: String =
                    self.operands(operands, locals).iter().map(|text| format!(", {text}")).collect();
                (guard, format!("{} = {name}(&{place}{operands})", locals.name(*old)))
            }
            Instruction::Fence => (None, "__threadfence()".into()),
            Instruction::Loop(LoopKind::Counted | LoopKind::Unrolled) => (None, "RUST_COUNTED_LOOP".into()),
            Instruction::Loop(LoopKind::Rolled) => (None, "RUST_ROLLED_LOOP".into()),
            Instruction::Loop(LoopKind::MayBeEndless) => (None, "RUST_KEEP_LOOP".into()),
        };
        guard.map_or(statement.clone(), |guard| format!("if ({guard}) {statement}"))
    }

    /// Whether no thread writes the cell's columns.
    fn is_read_only(&self, cell: &Cell, locals: &Locals) -> bool {
        let array = &self.builder.arrays[cell.array];
        let is_written = |leaf: &usize| locals.written.contains(&(cell.array, *leaf));
        let may_be_written = array.access.writes() && cell.leaves.iter().any(is_written);
        !may_be_written
    }

    /// The condition that the load needs, and the load, from a column that no thread writes.
    fn read_only(&mut self, cell: &Cell, locals: &mut Locals) -> (Option<String>, String) {
        let CellText { guard, column, row, lane } = self.cell_text(cell, locals);
        if lane.is_empty() {
            let ahead = self.read_ahead(cell, locals);
            (guard, ahead.unwrap_or_else(|| format!("read_only(&{column}[{row}])")))
        } else if cell.leaves.len() == 1 {
            let is_in_bounds = guard.as_deref().unwrap_or("true");
            (None, format!("read_only_lanes({is_in_bounds}, {column}, {row}){lane}"))
        } else {
            (guard, format!("{column}[{row}]{lane}"))
        }
    }

    /// The condition under which the address is in bounds, and its C++ lvalue.
    fn address(&mut self, address: &Address, locals: &mut Locals) -> (Option<String>, String) {
        let (id, index) = match address {
            Address::Column(cell) => return self.cell(cell, locals),
            Address::Item { role, positions, pick } => {
                return self.item_scalar(*role, positions, *pick, locals);
            }
            Address::Buffer { buffer, index } => (*buffer, self.operand(*index, locals)),
        };
        let buffer = &self.builder.buffers[id];
        let place = match &buffer.contents {
            Contents::Local => {
                locals.buffers.insert(id);
                format!("array{id}[{index}]")
            }
            Contents::AliasOf(_) => unreachable!("the builder has resolved it"),
            Contents::Constant(_) => {
                self.constants.insert(id);
                format!("reinterpret<{}>(table{id}[{index}])", stored_type(buffer.ty))
            }
            Contents::Captured(offsets) => {
                let source = |&offset| Source::Captured { offset, size: buffer.ty.size() };
                self.members.picked(
                    stored_type(buffer.ty),
                    &Vec::from_iter(offsets.iter().map(source)),
                    &index,
                )
            }
        };
        (Some(format!("{index} < {}", buffer.len)), place)
    }

    fn item_scalar(
        &mut self,
        role: ItemRole,
        positions: &[usize],
        pick: Operand,
        locals: &mut Locals,
    ) -> (Option<String>, String) {
        let item = match role {
            ItemRole::Given(number) => format!("item{number}"),
            ItemRole::Result => "result".into(),
        };
        let layout = &self.builder.item;
        let Some((_, stride @ 1..)) = layout.spacing(positions) else {
            return (None, format!("{item}.{}", layout.member(positions[0], "")));
        };
        let pick = self.operand(pick, locals);
        let member = layout.member(positions[0], &format!(" + {pick} * {stride}"));
        (Some(format!("{pick} < {}", positions.len())), format!("{item}.{member}"))
    }

    fn cell(&mut self, cell: &Cell, locals: &mut Locals) -> (Option<String>, String) {
        let CellText { guard, column, row, lane } = self.cell_text(cell, locals);
        (guard, format!("{column}[{row}]{lane}"))
    }

    fn cell_text(&mut self, cell: &Cell, locals: &mut Locals) -> CellText {
        let array = cell.array;
        let leaf = self.leaf((array, cell.leaves[0]));
        let pointer = format!("{}*", row_type(leaf));
        let lane = lane_of(leaf, cell.lane);
        let sources = Vec::from_iter(cell.leaves.iter().map(|&leaf| Source::Column { array, leaf }));
        let mut column = self.members.expression(&pointer, sources[0]);
        let mut guards = Vec::new();
        if cell.leaves.len() > 1 {
            let pick = self.operand(cell.pick, locals);
            guards.push(format!("{pick} < {}", cell.leaves.len()));
            column = self.members.picked(&pointer, &sources, &pick);
        } else if let Some(restricted) = locals.restricted.get_mut(&(array, cell.leaves[0])) {
            *restricted = Some((pointer, column));
            column = format!("column{array}_{}", cell.leaves[0]);
        }
        let mut row = self.operand(cell.row.unwrap_or(Operand::Row), locals);
        if cell.row.is_some() && !cell.is_in_bounds {
            guards.push(format!("{row} < {}", self.operand(Operand::Length(array), locals)));
        }
        if let Some(list) = self.own_list(array, locals) {
            row = format!("{list}.row_of({row})");
        }
        CellText { guard: (!guards.is_empty()).then(|| guards.join(" && ")), column, row, lane }
    }

    fn exit(&mut self, exit: &Exit, label: impl Fn(BlockId) -> String, locals: &mut Locals) -> String {
        let operands = self.operands(exit.operands(), locals);
        match exit {
            Exit::Jump(block) => format!("goto {};", label(*block)),
            Exit::Branch(_, [yes, no]) => {
                format!("if ({}) goto {}; else goto {};", operands[0], label(*yes), label(*no))
            }
            Exit::Panic(site, _) => {
                let numbers =
                    operands.iter().enumerate().map(|(index, value)| format!("numbers[{index}] = {value}; "));
                format!("{}site = {site}; goto panic;", String::from_iter(numbers))
            }
            Exit::Return => "return true;".into(),
            Exit::Skip => "return false;".into(),
        }
    }
}

/// The C++ name of a role's function, its parameter list, and the same parameters as arguments.
fn signature(role: Role) -> (&'static str, &'static str, &'static str) {
    match role {
        Role::Produce => (
            "produce",
            "const Parameters& p, usize row, const Input& input, Item& result",
            "p, row, input, result",
        ),
        Role::Identity => ("identity", "const Parameters& p, Item& result", "p, result"),
        Role::Combine => (
            "combine",
            "const Parameters& p, usize row, const Item& item0, const Item& item1, Item& result",
            "p, row, item0, item1, result",
        ),
        Role::Consume => ("consume", "const Parameters& p, usize row, const Item& item0", "p, row, item0"),
        Role::ConsumeNothing => ("consume_nothing", "const Parameters& p, usize row", "p, row"),
    }
}
