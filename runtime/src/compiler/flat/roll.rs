//! Rolls the plain copies of a very wide function into loops.
//!
//! The C++ compiler's time grows with the number of instructions, and most of those in a wide function only move a
//! field from one place to another. So copies that are alike become one loop, which picks its places from lists.

use device_elt_ir::{Arithmetic, Comparison};
use rustc_hash::FxHashMap;

use super::defer::is_movable_load;
use super::prune::prune;
use super::{
    Address, Block, BlockId, BufferId, Builder, Cell, Contents, Exit, Function, Instruction, ItemRole,
    LoopKind, Operand, Operation, Variable,
};
use crate::element::{LeafType, Scalar};

/// A function with no more stores than this compiles quickly enough as it is.
const MAX_STRAIGHT_STORES: usize = 256;
/// A round loads this many scalars before it stores any, so that the loads overlap.
const COPIES_IN_A_ROUND: usize = 8;
/// A shorter loop would save nothing.
const MIN_COPIES: usize = 3 * COPIES_IN_A_ROUND;

const ADD: Operation = Operation::Arithmetic(Arithmetic::Add);
const IS_LESS: Operation = Operation::Compare(Comparison::Lt);

/// A set of scalars of one type, from which one loop can pick.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    /// One lane of the thread's own row, in the columns of one type.
    Columns {
        array: usize,
        ty: LeafType,
        lane: usize,
    },
    Item(ItemRole),
    Captured,
    Constants,
}

/// One scalar of a family. `member` is its leaf, its position in the item, its captured offset or its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    family: Family,
    member: u128,
}

/// A store that only moves a scalar, and that can wait until the end of its block.
struct PlainCopy {
    /// The store's position in its block.
    position: usize,
    ty: Scalar,
    from: Place,
    to: Place,
}

pub(super) fn roll_copies(builder: &mut Builder, function: &mut Function) {
    if function.result_stores() <= MAX_STRAIGHT_STORES {
        return;
    }
    let use_counts = use_counts(function);
    let groups_by_block = Vec::from_iter(
        function.blocks.iter().map(|block| long_groups(plain_copies(builder, block, &use_counts))),
    );

    // Each loop adds two blocks: its round, and one for what follows. They are inserted and not appended, since
    // the printer takes a jump to an earlier block for the next round of a loop.
    let mut new_ids = vec![0];
    for groups in &groups_by_block {
        new_ids.push(new_ids[new_ids.len() - 1] + 1 + 2 * groups.len());
    }
    for (mut block, groups) in std::mem::take(&mut function.blocks).into_iter().zip(groups_by_block) {
        let mut exit = std::mem::take(&mut block.exit);
        exit.targets().iter_mut().for_each(|target| *target = new_ids[*target]);
        remove_stores(&mut block, &groups);
        for copies in &groups {
            let round_id = function.blocks.len() + 1;
            let round = copying_loop(builder, copies, &mut block, round_id);
            function.blocks.extend([std::mem::take(&mut block), round]);
        }
        function.blocks.push(Block { exit, ..block });
    }
    // The loads of the removed stores are left without a use.
    prune(function);
}

fn use_counts(function: &Function) -> FxHashMap<Variable, usize> {
    let in_exits = function.blocks.iter().flat_map(|block| block.exit.operands()).copied();
    let operands = function.instructions().flat_map(Instruction::operands).chain(in_exits);
    let mut counts = FxHashMap::default();
    operands.filter_map(Operand::variable).for_each(|variable| *counts.entry(variable).or_default() += 1);
    counts
}

fn plain_copies(builder: &Builder, block: &Block, use_counts: &FxHashMap<Variable, usize>) -> Vec<PlainCopy> {
    // A store cannot wait if another instruction of the block may read or write its place.
    let mut touch_counts = FxHashMap::<Place, usize>::default();
    for place in block.instructions.iter().flat_map(|instruction| places_touched(builder, instruction)) {
        *touch_counts.entry(place).or_default() += 1;
    }

    // The variables that hold a load from a column which nothing writes. If a load has another use, it must stay.
    let mut loaded_from = FxHashMap::default();
    let mut copies = Vec::new();
    for (position, instruction) in block.instructions.iter().enumerate() {
        let only_place =
            || <[Place; 1]>::try_from(places_touched(builder, instruction)).ok().map(|[only]| only);
        if let Some(result) = instruction.result() {
            let can_go = is_movable_load(&builder.arrays, instruction) && use_counts.get(&result) == Some(&1);
            loaded_from.insert(result, only_place().filter(|_| can_go));
        }
        let Instruction::Store(_, value) = instruction else { continue };
        let place = |family, member: usize| Some(Place { family, member: member as u128 });
        let from = match *value {
            Operand::Variable(variable) => loaded_from.get(&variable).copied().flatten(),
            Operand::Item(_, item, position) => place(Family::Item(ItemRole::Given(item)), position),
            Operand::Captured(_, offset) => place(Family::Captured, offset),
            Operand::Constant(_, bits) => Some(Place { family: Family::Constants, member: bits }),
            Operand::Length(_) | Operand::Row | Operand::Fetched(..) => None,
        };
        if let (Some(from), Some(to)) = (from, only_place())
            && touch_counts[&to] == 1
        {
            copies.push(PlainCopy { position, ty: value.ty(), from, to });
        }
    }
    copies
}

/// The scalars of the thread's own rows and of items that the instruction may load or store.
fn places_touched(builder: &Builder, instruction: &Instruction) -> Vec<Place> {
    if let Some(&Cell { array, ref leaves, lane, row: None, .. }) = instruction.cell() {
        let family =
            |leaf: usize| Family::Columns { array, ty: builder.arrays[array].layout.leaves()[leaf].ty, lane };
        return leaves.iter().map(|&leaf| Place { family: family(leaf), member: leaf as u128 }).collect();
    }
    let Instruction::Store(Address::Item { role, positions, .. }, _) = instruction else { return Vec::new() };
    positions
        .iter()
        .map(|&position| Place { family: Family::Item(*role), member: position as u128 })
        .collect()
}

/// Groups the copies that one loop can make. Short groups are left out.
fn long_groups(copies: Vec<PlainCopy>) -> Vec<Vec<PlainCopy>> {
    let mut by_kind = FxHashMap::<_, Vec<PlainCopy>>::default();
    for copy in copies {
        by_kind.entry((copy.ty, copy.from.family, copy.to.family)).or_default().push(copy);
    }
    let mut groups = Vec::from_iter(by_kind.into_values());
    groups.retain(|group| group.len() >= MIN_COPIES);
    groups.sort_by_key(|group| group[0].position);
    groups
}

fn remove_stores(block: &mut Block, groups: &[Vec<PlainCopy>]) {
    let mut is_kept = vec![true; block.instructions.len()];
    groups.iter().flatten().for_each(|copy| is_kept[copy.position] = false);
    let instructions = std::mem::take(&mut block.instructions).into_iter().zip(is_kept);
    block
        .instructions
        .extend(instructions.filter_map(|(instruction, is_kept)| is_kept.then_some(instruction)));
}

/// Ends `before` with the start of a loop over `copies`, and gives the loop's round, whose number will be `round_id`.
/// The loop is left for the block after that one.
fn copying_loop(builder: &mut Builder, copies: &[PlainCopy], before: &mut Block, round_id: BlockId) -> Block {
    let ty = copies[0].ty;
    let sources = Places::new(builder, ty, copies.iter().map(|copy| copy.from).collect());
    let destinations = Places::new(builder, ty, copies.iter().map(|copy| copy.to).collect());

    let counter = builder.variable(Scalar::Usize);
    let count = Operand::Variable(counter);
    before.instructions.push(Instruction::copy(counter, Operand::index(0)));
    // With a known end, the C++ compiler would unroll the loop again.
    let end = set(builder, before, Operation::Opaque, &[Operand::index(copies.len())]);
    before.exit = Exit::Jump(round_id);

    let mut round = Block::default();
    round.instructions.push(Instruction::Loop(LoopKind::Rolled));
    // The last round ends at the last copy, and may repeat some. This bound also lets the C++ compiler drop the
    // guards of the indices, which would cost as much time as the loop saves.
    let latest_start = Operand::index(copies.len() - COPIES_IN_A_ROUND);
    let is_earlier = set(builder, &mut round, IS_LESS, &[count, latest_start]);
    let start = set(builder, &mut round, Operation::Select, &[is_earlier, count, latest_start]);
    let mut stores = Vec::new();
    for step in 0..COPIES_IN_A_ROUND {
        let index = set(builder, &mut round, ADD, &[start, Operand::index(step)]);
        let [from, to] = [&sources, &destinations].map(|places| places.address(builder, &mut round, index));
        stores.push(Instruction::Store(to, load(builder, &mut round, ty, from)));
    }
    round.instructions.extend(stores);

    let next = set(builder, &mut round, ADD, &[count, Operand::index(COPIES_IN_A_ROUND)]);
    round.instructions.push(Instruction::copy(counter, next));
    let has_more = set(builder, &mut round, IS_LESS, &[next, end]);
    round.exit = Exit::Branch(has_more, [round_id, round_id + 1]);
    round
}

/// Adds an operation on indices to `block`, and gives its result.
fn set(builder: &mut Builder, block: &mut Block, operation: Operation, operands: &[Operand]) -> Operand {
    let result = builder.variable(if operation == IS_LESS { Scalar::Bool } else { Scalar::Usize });
    block.instructions.push(Instruction::Set(result, operation, operands.into()));
    Operand::Variable(result)
}

fn load(builder: &mut Builder, block: &mut Block, ty: Scalar, address: Address) -> Operand {
    let result = builder.variable(ty);
    block.instructions.push(Instruction::Load(result, address));
    Operand::Variable(result)
}

/// Places of one family, which code picks by their index at run time.
struct Places {
    /// An address whose pick is still to be set.
    address: Address,
    /// A buffer with the pick for each index, unless the pick is the index itself.
    picks: Option<BufferId>,
}

impl Places {
    fn new(builder: &mut Builder, ty: Scalar, places: Vec<Place>) -> Self {
        let members = || places.iter().map(|place| place.member as usize);
        let mut in_a_buffer = |contents| Address::Buffer {
            buffer: builder.buffer(ty, places.len(), contents),
            index: Operand::index(0),
        };
        let address = match places[0].family {
            Family::Columns { array, lane, .. } => {
                Address::Column(Cell::new(array, members().collect(), Operand::index(0), lane, None))
            }
            Family::Captured => in_a_buffer(Contents::Captured(members().collect())),
            Family::Constants => {
                in_a_buffer(Contents::Constant(places.iter().map(|place| place.member).collect()))
            }
            Family::Item(role) => return Self::in_item(builder, ty, role, members().collect()),
        };
        Self { address, picks: None }
    }

    /// An item's scalars can be picked directly only if they are evenly spaced. Otherwise the address has all those
    /// of the type.
    fn in_item(builder: &mut Builder, ty: Scalar, role: ItemRole, positions: Vec<usize>) -> Self {
        if builder.item.spacing(&positions).is_some() {
            return Self { address: Address::in_item(role, positions.into()), picks: None };
        }
        let picks = positions.iter().map(|&position| builder.item.scalars[position].1 as u128).collect();
        let picks = builder.buffer(Scalar::Usize, positions.len(), Contents::Constant(picks));
        Self { address: Address::in_item(role, builder.item.positions_of(ty)), picks: Some(picks) }
    }

    /// The address of the place at `index`. What that needs is added to `block`.
    fn address(&self, builder: &mut Builder, block: &mut Block, index: Operand) -> Address {
        let mut address = self.address.clone();
        *address.pick_mut() = match self.picks {
            Some(buffer) => load(builder, block, Scalar::Usize, Address::Buffer { buffer, index }),
            None => index,
        };
        address
    }
}
