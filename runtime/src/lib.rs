//! Puts Rust structs on a GPU, as one column per field, and computes on them in plain, safe Rust.
//!
//! ```
//! use device_elt::{Device, DeviceArray, DeviceElt, device};
//!
//! #[derive(DeviceElt)]
//! struct Star { position: [f32; 3], mass: f64 }
//!
//! let device = Device::auto()?; // a GPU if there is one, and otherwise the host
//! let stars = DeviceArray::from_slice(&device, &[Star { position: [0.0; 3], mass: 2.0 }])?;
//! assert_eq!(stars.fields().mass.to_vec()?, [2.0]);
//! assert_eq!(stars.iter().filter(device!(|star| star.mass > 1.4)).count()?, 1);
//! # Ok::<(), device_elt::Error>(())
//! ```
//!
//! | Start at | For |
//! |---|---|
//! | [`trait@DeviceElt`] | Which types derive, and their attributes |
//! | [`ArrayBase`] | Transfers, views, slices and operations on records |
//! | [`DeviceIter`], [`device!`], [`device_fn`] | Rust that runs on the device |
//! | [`Ragged`] | Lists of different lengths, strings and groups |
//! | [`Kernel`], [`Program`] | CUDA C++ over your types |
//! | [`Device`], [`Stream`], [`PinnedVec`], [`HostArray`], [`MemoryTable`] | Memory, ordering and overlap |
//! | [`Graph`] | Loops of small kernels |
//! | [`fft`] | Fourier transforms |

#![warn(unreachable_pub)]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(
    not(all(feature = "arrow", feature = "cuda", feature = "dlpack", feature = "mpi", feature = "ndarray")),
    allow(
        dead_code,
        unreachable_pub,
        unused_imports,
        reason = "the layers serve `interop` whichever of its features are on"
    )
)]

#[cfg(not(all(unix, target_pointer_width = "64")))]
compile_error!("device-elt needs a 64-bit Unix target");

// Lets the derive be used in this crate.
extern crate self as device_elt;

mod array;
mod backend;
mod compiler;
mod element;
mod error;
#[cfg(test)]
mod failure_tests;
pub mod fft;
mod graph;
mod interop;
mod iter;
mod kernel;
mod loader;
mod memory;
mod ops;
mod random;

pub use array::{
    ArrayBase, DeviceArray, Fields, FieldsMut, HostArray, Lease, MemoryTable, PinnedVec, PodArray, Storage,
    StorageMut, View, ViewMut, Zip,
};
pub use backend::{Channel, TextureFormat};
/// The struct's fields are elements, slices of elements or of atomics, [`Grid`]s and other bundles, so the host can
/// build one too. For a `Scene` the derive declares `SceneOnDevice`, with the same fields. Each holds what a
/// closure would capture for it, and a closure that captures the whole sees a `Scene`.
///
/// ```
/// use device_elt::{Bundle, Device, DeviceArray, device, device_fn};
///
/// #[derive(Bundle)]
/// struct Tariff<'a> { prices: &'a [u32], fee: u32 }
///
/// #[device_fn]
/// fn cost(tariff: &Tariff, article: usize) -> u32 {
///     tariff.prices[article] + tariff.fee
/// }
///
/// let device = Device::new()?;
/// let tariff = TariffOnDevice { prices: DeviceArray::from_slice(&device, &[10, 20])?, fee: 3 };
/// let costs = device.indices(2).map(device!(|article| cost(&tariff, article))).collect()?;
/// assert_eq!(costs.get(1)?, cost(&Tariff { prices: &[10, 20], fee: 3 }, 1));
/// # Ok::<(), device_elt::Error>(())
/// ```
///
/// `#[device_elt(crate = "..")]` gives this crate's path where it is renamed.
pub use device_elt_macros::Bundle;
/// Its body stays as it is for the host, and may use the language that the manual describes. It works across
/// modules and crates, and on generic code.
///
/// ```
/// use device_elt::{Device, DeviceArray, DeviceElt, device, device_fn};
///
/// #[derive(DeviceElt)]
/// struct Ball { mass: f32, speed: f32 }
///
/// #[device_fn]
/// impl Ball {
///     fn energy(&self) -> f32 {
///         0.5 * self.mass * self.speed.powi(2)
///     }
/// }
///
/// let ball = Ball { mass: 2.0, speed: 3.0 };
/// let on_host = ball.energy();
/// let device = Device::new()?;
/// let balls = DeviceArray::from_slice(&device, &[ball])?;
/// assert_eq!(balls.iter().map(device!(|ball| ball.energy())).collect()?.get(0)?, on_host);
/// # Ok::<(), device_elt::Error>(())
/// ```
///
/// `#[device_fn(crate = "..")]` gives this crate's path where it is renamed.
pub use device_elt_macros::device_fn;
pub use element::{AtomicElt, AtomicF32, AtomicF64, AtomicVector, DeviceElt, Lane, Layout, Leaf, Packed};
pub use error::{Error, Refused, Result};
pub use graph::Graph;
pub use interop::Loan;
#[cfg(feature = "arrow")]
pub use interop::arrow as arrow60;
#[cfg(feature = "dlpack")]
pub use interop::dlpack;
#[cfg(feature = "mpi")]
pub use interop::mpi;
#[cfg(feature = "ndarray")]
pub use interop::ndarray as ndarray17;
pub use iter::{
    Atomics, BinKey, Chain, DeviceClosure, DeviceIter, Grid, GridOnDevice, Indexed, Interleaved,
    IntoDeviceIter, ListWriter, Lists, Ragged, Summand,
};
pub use kernel::{Kernel, Module, Program, param};
pub use loader::LaunchConfig;
pub use memory::{Device, Event, EventFuture, GraphStats, MemoryStats, Stream};
pub use num_complex::Complex;
pub use ops::{Axis, Replicate, RowIndex, SliceBlock, SliceCopy, SlicePlan, SortKey};
pub use random::Random;

/// The kinds of [`Storage`]. Programs name them only through the aliases of [`ArrayBase`].
pub mod storage {
    #[cfg(feature = "dlpack")]
    pub use crate::array::Frozen;
    pub use crate::array::{Borrowed, BorrowedMut, Leased, Owned, Reborrow};
}

/// For the macros' output. It changes with any release.
#[doc(hidden)]
pub mod __private {
    pub use std::mem::offset_of;

    pub use device_elt_macros::device_closure;

    pub use crate::__plain_struct as plain_struct;

    /// A twin imports all of this, so each name starts with `__`, to hide none of the user's.
    pub mod twin {
        pub use inventory::submit as __submit;

        pub use crate::compiler::Captured as __Captured;
        pub use crate::compiler::library::twins::*;
        pub use crate::compiler::sites::probes::*;
        pub use crate::compiler::sites::{
            FunctionTwin as __FunctionTwin, HasTwin as __HasTwin, InFamily as __InFamily, Key as __Key,
            LibraryFunction as __LibraryFunction, NoFunctionTwin as __NoFunctionTwin, Operator as __Operator,
            SiteList as __SiteList, Slot as __Slot, arguments as __arguments, at as __at, binary as __binary,
            constants as __constants, encode as __encode, expectant as __expectant,
            has_default as __has_default, named_type as __type, not_on_heap as __not_on_heap,
            place as __place, probe as __probe, read as __read, signature as __signature,
            slot_of as __slot_of, stop as __stop, twin_found as __twin_found, type_of as __type_of,
            unary as __unary, value as __value,
        };
        pub use crate::compiler::{Registered as __Registered, StandardImpl as __Impl, Twin as __Twin};
        pub use crate::iter::{
            Capture as __Capture, ClosureTypes as __ClosureTypes, Inputs as __Inputs, borrowed as __borrowed,
            moved as __moved,
        };
    }

    pub use crate::element::{
        Copier, Deferred, Explain, Free, Gate, Gated, Invalid, Malloc, Marshal, Name, Node, NotThreadSafe,
        Plain, PlainField, Probe, Project, Projection, Reason, RowReader, RowWriter, TextureFormats,
        ThreadSafe, Unproven, add_branch, from_stored, out_of_line, sum, to_stored,
    };
}

/// Runs the manual's samples as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$condition:meta])? $page:ident: $path:literal,)*) => {
            $($(#[$condition])? #[doc = include_str!(concat!("../../", $path))] mod $page {})*
        };
    }

    pages! {
        readme: "README.md",
        elements: "docs/elements.md",
        rust: "docs/rust.md",
        rust_library: "docs/rust-library.md",
        chains: "docs/chains.md",
        lists: "docs/lists.md",
        graphs: "docs/graphs.md",
        kernels: "docs/kernels.md",
        memory: "docs/memory.md",
        operations: "docs/operations.md",
        fft: "docs/fft.md",
        cust_and_cudarc: "docs/cust-and-cudarc.md",
        #[cfg(feature = "dlpack")] dlpack: "docs/dlpack.md",
        #[cfg(all(feature = "arrow", feature = "ndarray"))] arrow: "docs/arrow.md",
        #[cfg(feature = "mpi")] mpi: "docs/mpi.md",
    }
}
