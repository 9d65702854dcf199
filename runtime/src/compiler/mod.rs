//! Translates device code, which the macros have lowered, into CUDA C++.
//!
//! | Part | Its job |
//! |---|---|
//! | `sites`, `twin` | Take the IR from the macros, and the types and callees from rustc. |
//! | `evaluate` | Inlines calls and splits values into scalars, over `value` and `template`. |
//! | `library` | The twins of std and other crates. |
//! | `flat` | Checks, prunes and prints the scalar instructions. |
//! | `pipeline` | Does all that for one chain. |

mod evaluate;
mod flat;
pub(crate) mod library;
mod message;
mod pipeline;
pub(crate) mod sites;
mod template;
mod twin;
mod type_name;
mod value;

pub(crate) use self::flat::{Access, Array, Parameters, Source, Spacing};
pub use self::pipeline::Captured;
pub(crate) use self::pipeline::{Call, Combination, End, Pipeline, Step, Translation};
pub(crate) use self::twin::ElementType;
pub use self::twin::{Registered, StandardImpl, Twin};
