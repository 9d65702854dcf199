//! Queues a batch through one of the backend's graphs, and decides which graphs are worth building.
//!
//! Hashes only choose a graph. The graph's launches are always compared with the batch's in full, so a
//! collision costs only time.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use super::batch::Batch;
use super::recorder::MAX_HELD_LAUNCHES;
use crate::backend::{Backend, LaunchGraph, Queue, profiler};
use crate::error::Result;

/// One launch is no faster as a graph.
const MIN_LAUNCHES: usize = 2;
const MAX_GRAPHS: usize = 64;
/// The most graphs of one shape, each over different memory. That covers buffers that are swapped or rotated.
const MAX_PLACEMENTS: usize = 4;
/// How many shapes and placements without a graph are remembered, to see whether they recur.
const MAX_SIGHTINGS: usize = 256;
/// Building a node takes as long as a few launches. Allowing only one node for this many launches keeps
/// building to a small share of the time, even if no graph is ever used twice.
const CREDIT_PER_NODE: usize = 64;
/// What a graph costs beyond its nodes, counted in nodes.
const FIXED_NODES: usize = 4;
const MAX_CREDIT: usize = 2 * (MAX_HELD_LAUNCHES + FIXED_NODES) * CREDIT_PER_NODE;

/// How a [`Graph`](crate::Graph) has queued its batches. A batch is the work between two calls that need the
/// host, and so is usually a whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphStats {
    /// Batches for which a graph was launched as it stood.
    pub reused: u64,
    /// Batches for which some of a graph's launches first got new arguments.
    pub updated: u64,
    /// Batches for which a new graph was built, the first included.
    pub rebuilt: u64,
    /// Batches that were queued launch by launch: new ones, and those of one launch.
    pub bypassed: u64,
}

pub(super) struct Replayer {
    backend: Arc<dyn Backend>,
    /// The most recently used comes first.
    graphs: VecDeque<Built>,
    /// Oldest first.
    sightings: VecDeque<u64>,
    /// Each launch earns one credit, and building a graph spends `CREDIT_PER_NODE` for each node.
    credit: usize,
    pub(super) stats: GraphStats,
}

struct Built {
    /// Dropped before `batch`, which keeps its kernels loaded.
    graph: Box<dyn LaunchGraph>,
    /// What the graph launches now. The memory that it names may be gone.
    batch: Batch,
}

enum Choice {
    /// The graph at this index, which has the batch's shape.
    Update(usize),
    Build,
    Bypass,
}

impl Replayer {
    pub(super) fn new(backend: Arc<dyn Backend>) -> Self {
        Self {
            backend,
            graphs: VecDeque::new(),
            sightings: VecDeque::new(),
            credit: MAX_CREDIT,
            stats: GraphStats::default(),
        }
    }

    /// Queues the launches of `batch` in order, up to the first that fails. Afterwards the contents of
    /// `batch` are arbitrary.
    ///
    /// # Safety
    /// Each launch is as [`Queue::launch`] demands.
    pub(super) unsafe fn run(&mut self, batch: &mut Batch, queue: &dyn Queue) -> Result<()> {
        let _range = profiler::range(|| format!("graph of {} launches", batch.len()));
        self.credit = MAX_CREDIT.min(self.credit + batch.len());
        // SAFETY: the caller's promise, and `choose` gives only the index of a graph with the batch's shape.
        let graph = unsafe {
            match self.choose(batch) {
                Choice::Update(index) => self.update(index, batch, queue),
                Choice::Build => self.build(batch, queue),
                Choice::Bypass => None,
            }
        };
        if let Some(graph) = graph {
            self.graphs.push_front(Built { graph: graph.graph, batch: mem::replace(batch, graph.batch) });
            self.graphs.truncate(MAX_GRAPHS);
            return Ok(());
        }
        // A batch whose graph the driver has refused comes here too, so only a launch's own error comes out.
        self.stats.bypassed += 1;
        // SAFETY: the caller's promise.
        batch.launches().try_for_each(|launch| unsafe { queue.launch(&launch) })
    }

    fn choose(&mut self, batch: &Batch) -> Choice {
        if batch.len() < MIN_LAUNCHES {
            return Choice::Bypass;
        }
        let mut placements = 0;
        let mut least_recent = None;
        for (index, built) in self.graphs.iter().enumerate() {
            if built.batch.has_shape_of(batch) {
                if built.batch.placement() == batch.placement() {
                    return Choice::Update(index);
                }
                placements += 1;
                least_recent = Some(index);
            }
        }
        // A placement that recurs gets a graph of its own, so that swapping buffers changes no launch.
        let placement_recurs = self.recurs(batch.placement());
        let deserves_graph = match placements {
            0 => self.recurs(batch.shape()),
            _ => placement_recurs && placements < MAX_PLACEMENTS,
        };
        let price = (batch.len() + FIXED_NODES) * CREDIT_PER_NODE;
        if deserves_graph && price <= self.credit {
            self.credit -= price;
            return Choice::Build;
        }
        least_recent.map_or(Choice::Bypass, Choice::Update)
    }

    /// Whether `hash` was seen lately. It is remembered from now on.
    fn recurs(&mut self, hash: u64) -> bool {
        let was_seen = self.sightings.contains(&hash);
        if !was_seen {
            if self.sightings.len() == MAX_SIGHTINGS {
                self.sightings.pop_front();
            }
            self.sightings.push_back(hash);
        }
        was_seen
    }

    /// Takes a graph out, makes it launch `batch`, and queues it. If the driver refuses, the graph is dropped,
    /// and nothing has been queued.
    ///
    /// # Safety
    /// As for [`run`](Self::run), and the graph at `index` has the shape of `batch`.
    unsafe fn update(&mut self, index: usize, batch: &Batch, queue: &dyn Queue) -> Option<Built> {
        let mut built = self.graphs.remove(index)?;
        let mut counter = &mut self.stats.reused;
        let mut changes = batch.changes_since(&built.batch).peekable();
        if changes.peek().is_some() {
            counter = &mut self.stats.updated;
        }
        // SAFETY: the caller's promise. Once the changes are made, the graph launches just what `batch` holds.
        unsafe {
            changes.try_for_each(|(node, launch)| built.graph.replace(node, &launch)).ok()?;
            built.graph.run(queue).ok()?;
        }
        drop(changes);
        *counter += 1;
        Some(built)
    }

    /// Builds a graph that launches `batch`, and queues it. If the driver refuses, nothing has been queued.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn build(&mut self, batch: &Batch, queue: &dyn Queue) -> Option<Built> {
        // SAFETY: the caller's promise. The batch that is kept with the graph keeps its functions alive.
        let mut graph = unsafe { self.backend.graph(&mut batch.launches()) }.ok()?;
        // SAFETY: the caller's promise.
        unsafe { graph.run(queue) }.ok()?;
        self.stats.rebuilt += 1;
        Some(Built { graph, batch: Batch::default() })
    }
}
