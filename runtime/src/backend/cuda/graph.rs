//! A chain of kernel nodes.
//!
//! The graph is built node by node, and not captured from a stream: while any stream is being captured,
//! another library's `cudaDeviceSynchronize` fails.

use std::ptr;

use super::api::Raw;
use super::driver::{Context, Handle};
use super::library::with_arguments;
use crate::backend::{Launch, LaunchGraph, Queue};
use crate::error::Result;

pub(super) struct Graph {
    context: &'static Context,
    /// Kept because the driver identifies a node of the executable by the matching node of this template.
    template: Handle<Raw>,
    nodes: Vec<Handle<Raw>>,
    /// Null until `new` has succeeded.
    executable: Handle<Raw>,
}

impl Graph {
    /// # Safety
    /// As for `Backend::graph`.
    pub(super) unsafe fn new(
        context: &'static Context,
        launches: &mut dyn Iterator<Item = Launch<'_>>,
    ) -> Result<Self> {
        let mut template = ptr::null_mut();
        // SAFETY: the pointer is valid.
        unsafe { call!(context, cuGraphCreate(&mut template, 0))? };
        let mut graph = Self {
            context,
            template: Handle(template),
            nodes: Vec::new(),
            executable: Handle(ptr::null_mut()),
        };
        for launch in launches {
            let previous = graph.nodes.last().map(|node| node.0);
            let (after, count) = previous.as_ref().map_or((ptr::null(), 0), |node| (ptr::from_ref(node), 1));
            let mut node = ptr::null_mut();
            // SAFETY: the pointers are valid, and the launch fits its function. The driver copies the arguments.
            with_arguments(&launch, |arguments| unsafe {
                call!(context, cuGraphAddKernelNode(&mut node, template, after, count, arguments))
            })?;
            graph.nodes.push(Handle(node));
        }
        let mut executable = ptr::null_mut();
        // SAFETY: the pointer is valid, and the template is live.
        unsafe { call!(context, cuGraphInstantiateWithFlags(&mut executable, template, 0))? };
        graph.executable = Handle(executable);
        Ok(graph)
    }
}

impl LaunchGraph for Graph {
    unsafe fn replace(&mut self, index: usize, launch: &Launch<'_>) -> Result<()> {
        let executable = self.executable.0;
        let node = self.nodes[index].0;
        // SAFETY: the node is the template's, and the launch fits its function. The driver copies the
        // arguments, and leaves the runs that are already queued as they are.
        with_arguments(launch, |arguments| unsafe {
            call!(self.context, cuGraphExecKernelNodeSetParams(executable, node, arguments))
        })
    }

    unsafe fn run(&mut self, queue: &dyn Queue) -> Result<()> {
        let stream: Raw = ptr::with_exposed_provenance_mut(queue.raw());
        // SAFETY: the executable and the stream are live, and the caller vouches for the launches.
        unsafe { call!(self.context, cuGraphLaunch(self.executable.0, stream)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: neither handle is used again. The driver keeps an executable until its queued runs have ended.
        unsafe {
            if !self.executable.0.is_null() {
                _ = call!(self.context, cuGraphExecDestroy(self.executable.0));
            }
            _ = call!(self.context, cuGraphDestroy(self.template.0));
        }
    }
}
