//! Launches that are kept, and queued as one job. As on a GPU, a launch keeps its arguments until it is replaced.

use std::sync::Arc;

use super::State;
use super::block::Grid;
use super::queue::Worker;
use crate::backend::{Launch, LaunchGraph, Queue, downcast};
use crate::error::Result;

pub(super) struct Graph {
    state: Arc<State>,
    grids: Vec<Arc<Grid>>,
}

impl Graph {
    pub(super) fn new(state: Arc<State>, launches: &mut dyn Iterator<Item = Launch<'_>>) -> Result<Self> {
        state.call()?;
        Ok(Self { state, grids: launches.map(|launch| Arc::new(Grid::new(&launch))).collect() })
    }
}

impl LaunchGraph for Graph {
    unsafe fn replace(&mut self, index: usize, launch: &Launch<'_>) -> Result<()> {
        self.state.call()?;
        self.grids[index] = Arc::new(Grid::new(launch));
        Ok(())
    }

    unsafe fn run(&mut self, queue: &dyn Queue) -> Result<()> {
        let grids = self.grids.clone();
        // SAFETY: the caller vouches for the kernels, and keeps their libraries loaded.
        downcast::<Worker>(queue).run(move || grids.iter().try_for_each(|grid| unsafe { grid.run() }))
    }
}
