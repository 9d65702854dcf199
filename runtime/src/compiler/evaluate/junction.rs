//! Branches and loops. A *junction* is a point that several paths may lead to.

use std::rc::Rc;

use smallvec::SmallVec;

use super::merge::Merger;
use super::{Evaluator, Flow, Stop};
use crate::compiler::flat::{BlockId, Exit, Mark, Operand, Operation};
use crate::compiler::value::{Value, tag};

#[derive(Clone, Copy)]
pub(in crate::compiler) struct JunctionId(usize);

#[derive(Default)]
pub(super) struct Junction {
    /// How many mutable variables outlive the junction.
    local_count: usize,
    arrivals: SmallVec<[Arrival; 1]>,
}

/// A path that has reached a junction. Its block is left open for the copies that a merge will need.
struct Arrival {
    block: BlockId,
    locals: Rc<Vec<Value>>,
    value: Value,
}

/// An [`Arrival`] with its own copy of the values, for a merge. Most junctions have one path, and merge nothing.
struct Edge {
    block: BlockId,
    /// The mutable variables, and last the value that the path brings.
    values: Vec<Value>,
}

impl Arrival {
    fn into_edge(self, local_count: usize) -> Edge {
        let mut values: Vec<_> = self.locals.iter().take(local_count).cloned().collect();
        values.resize(local_count, Value::Unset);
        values.push(self.value);
        Edge { block: self.block, values }
    }
}

impl Junction {
    fn into_edges(self) -> Vec<Edge> {
        self.arrivals.into_iter().map(|arrival| arrival.into_edge(self.local_count)).collect()
    }
}

/// A stretch of evaluation that can be taken back.
pub(super) struct Trial {
    mark: Mark,
    locals: Rc<Vec<Value>>,
    arrival_counts: Vec<usize>,
    panic_site_count: usize,
}

impl Evaluator {
    /// Opens a junction. Junctions must be closed in the opposite order to their opening.
    pub(in crate::compiler) fn open(&mut self) -> JunctionId {
        self.junctions.push(Junction { local_count: self.locals.len(), arrivals: SmallVec::new() });
        JunctionId(self.junctions.len() - 1)
    }

    fn add_arrival(&mut self, to: JunctionId, block: BlockId, value: Value) {
        self.junctions[to.0].arrivals.push(Arrival { block, locals: self.locals.clone(), value });
    }

    pub(in crate::compiler) fn jump<T>(&mut self, to: JunctionId, value: Value) -> Flow<T> {
        self.add_arrival(to, self.builder.current, value);
        Err(Stop::Diverged)
    }

    /// Leads the current path to a junction with `outcome` as its value, unless the path has diverged.
    pub(in crate::compiler) fn arrive(&mut self, at: JunctionId, outcome: Flow<Value>) -> Flow<()> {
        match outcome {
            Ok(value) => self.add_arrival(at, self.builder.current, value),
            Err(Stop::Diverged) => {}
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Goes on where `condition` holds, and jumps to `otherwise` where it does not.
    pub(in crate::compiler) fn require(&mut self, condition: Operand, otherwise: JunctionId) -> Flow<()> {
        match condition.bits() {
            Some(0) => self.jump(otherwise, Value::Unset),
            Some(_) => Ok(()),
            None => {
                let blocks = [self.builder.new_block(), self.builder.new_block()];
                self.end_block(Exit::Branch(condition, blocks))?;
                self.add_arrival(otherwise, blocks[1], Value::Unset);
                self.builder.current = blocks[0];
                Ok(())
            }
        }
    }

    pub(in crate::compiler) fn end_block(&mut self, exit: Exit) -> Flow<()> {
        let ended = self.builder.end_block(exit);
        self.checked(ended)
    }

    /// Removes the junction, and any that were opened after it.
    fn take_junction(&mut self, junction: JunctionId) -> Junction {
        self.junctions.drain(junction.0..).next().unwrap_or_default()
    }

    /// Closes the junction without merging. The blocks that lead to it keep their default exit, which skips the row.
    pub(in crate::compiler) fn abandon(&mut self, junction: JunctionId) {
        self.take_junction(junction);
        self.locals = Rc::default();
    }

    /// Goes on from the junction, with the value that its paths bring.
    pub(in crate::compiler) fn close(&mut self, junction: JunctionId) -> Flow<Value> {
        let mut junction = self.take_junction(junction);
        if junction.arrivals.len() <= 1 {
            let Arrival { block, locals, value } = junction.arrivals.pop().ok_or(Stop::Diverged)?;
            self.builder.current = block;
            self.locals = locals;
            if self.locals.len() != junction.local_count {
                Rc::make_mut(&mut self.locals).resize(junction.local_count, Value::Unset);
            }
            return Ok(value);
        }

        let edges = junction.into_edges();
        let mut merger = Merger::new(edges[0].values.clone(), false);
        edges[1..].iter().try_for_each(|edge| merger.widen(self, &edge.values).map(drop))?;
        let block = self.builder.new_block();
        self.lead_to(block, &merger, &edges)?;
        self.builder.current = block;
        Ok(self.enter(merger.values))
    }

    /// Makes an edge's mutable variables the current ones, and gives the value that the edge brings.
    fn enter(&mut self, mut values: Vec<Value>) -> Value {
        let value = values.pop().unwrap_or(Value::Unset);
        self.locals = Rc::new(values);
        value
    }

    fn lead_to(&mut self, block: BlockId, merger: &Merger, edges: &[Edge]) -> Flow<()> {
        for edge in edges {
            self.builder.current = edge.block;
            merger.assign(self, &edge.values)?;
            self.end_block(Exit::Jump(block))?;
        }
        Ok(())
    }

    /// An `if` and its `else`. `then` is given a junction to jump to where its test fails, and `otherwise`
    /// runs from there.
    pub(in crate::compiler) fn either(
        &mut self,
        then: impl FnOnce(&mut Self, JunctionId) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let done = self.open();
        let failed = self.open();
        let outcome = then(self, failed);
        self.arrive(done, outcome)?;
        let outcome = self.close(failed).and_then(|_| otherwise(self));
        self.arrive(done, outcome)?;
        self.close(done)
    }

    /// Tries `count` attempts in turn. Each is given a junction that leads to the next, except the last,
    /// which cannot fail.
    pub(super) fn first_of(
        &mut self,
        count: usize,
        attempt: &mut impl FnMut(&mut Self, usize, Option<JunctionId>) -> Flow<Value>,
    ) -> Flow<Value> {
        let done = self.open();
        for index in 0..count {
            self.count_step()?;
            let next = self.open();
            let outcome = attempt(self, index, (index + 1 < count).then_some(next));
            self.arrive(done, outcome)?;
            match self.close(next) {
                Ok(_) => {}
                Err(Stop::Diverged) => break,
                Err(failure) => return Err(failure),
            }
        }
        self.close(done)
    }

    /// Branches to the case that `selector` picks, or to the last case if `selector` is too large.
    pub(super) fn switch(
        &mut self,
        selector: Operand,
        count: usize,
        case: &mut dyn FnMut(&mut Self, usize) -> Flow<Value>,
    ) -> Flow<Value> {
        if count > 0
            && let Some(known) = selector.bits().or((count == 1).then_some(0))
        {
            return case(self, known.min(count as u128 - 1) as usize);
        }
        self.first_of(count, &mut |this, index, next| {
            if let Some(next) = next {
                let is_picked = this.equals(selector, index)?;
                this.require(is_picked, next)?;
            }
            case(this, index)
        })
    }

    pub(super) fn equals(&mut self, operand: Operand, number: usize) -> Flow<Operand> {
        let number = Operand::of(operand.ty(), number as u128);
        self.compute(Operation::Compare(device_elt_ir::Comparison::Eq), &[operand, number])
    }

    /// `options[selector]`, or the last option if `selector` is too large, without a branch.
    pub(super) fn pick(&mut self, selector: Operand, options: &[Operand]) -> Flow<Operand> {
        let Some((&last, others)) = options.split_last() else { return Err(Stop::Diverged) };
        others.iter().enumerate().rev().try_fold(last, |later, (index, &option)| {
            let is_picked = self.equals(selector, index)?;
            self.compute(Operation::Select, &[is_picked, option, later])
        })
    }

    /// `positions[selector]`: turns a tag or selector into an index into another list, of `count` variants or targets.
    pub(super) fn renumbered(
        &mut self,
        selector: Operand,
        positions: &[usize],
        count: usize,
    ) -> Flow<Operand> {
        if positions.iter().copied().eq(0..count) {
            return Ok(selector);
        }
        self.pick(selector, &positions.iter().map(|&position| tag(position)).collect::<Vec<_>>())
    }

    pub(super) fn start_trial(&mut self) -> Trial {
        Trial {
            mark: self.builder.start_trial(),
            locals: self.locals.clone(),
            arrival_counts: self.junctions.iter().map(|junction| junction.arrivals.len()).collect(),
            panic_site_count: self.panic_sites.len(),
        }
    }

    pub(super) fn undo(&mut self, trial: Trial) {
        self.builder.undo(trial.mark);
        self.locals = trial.locals;
        // A trial that has stopped early leaves its own junctions open.
        self.junctions.truncate(trial.arrival_counts.len());
        self.junctions
            .iter_mut()
            .zip(trial.arrival_counts)
            .for_each(|(junction, count)| junction.arrivals.truncate(count));
        self.panic_sites.truncate(trial.panic_site_count);
    }

    /// Makes a loop of `body`, which leaves it by jumping. `body` is given the junction that starts the next round.
    ///
    /// The body is first evaluated as if nothing changed between rounds. What does change becomes a variable
    /// of the flat form, and the body is evaluated again, until no further change is found.
    pub(super) fn repeat<T>(
        &mut self,
        body: &mut dyn FnMut(&mut Self, JunctionId) -> Flow<Value>,
    ) -> Flow<T> {
        let entry = Arrival { block: self.builder.current, locals: self.locals.clone(), value: Value::Unset };
        let entry = entry.into_edge(self.locals.len());
        let mut merger = Merger::new(entry.values.clone(), true);
        if let Some(earlier) = self.earlier_loops.remove(&self.call_path_hash) {
            merger.widen_like(self, &earlier);
        }
        loop {
            let trial = self.start_trial();
            let head = self.builder.current;
            self.enter(merger.values.clone());
            let again = self.open();
            let outcome = body(self, again).map(|_| Value::Unset);
            self.arrive(again, outcome)?;

            let mut edges = self.take_junction(again).into_edges();
            if self.stops_at_a_loop && !edges.is_empty() {
                return Err(Stop::FoundLoop);
            }
            let mut has_changed = false;
            for edge in &edges {
                has_changed |= merger.widen(self, &edge.values)?;
            }
            if !has_changed {
                if !edges.is_empty() {
                    self.builder.keep_loop(head);
                }
                edges.push(entry);
                self.lead_to(head, &merger, &edges)?;
                self.earlier_loops.insert(self.call_path_hash, merger);
                return Err(Stop::Diverged);
            }
            self.undo(trial);
        }
    }
}
