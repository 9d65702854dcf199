//! Writes seeded random `#[device_fn]` functions, which `tests/generated.rs` runs on the host and on a device.
//!
//! `DEVICE_ELT_PROGRAMS` says how many, and `DEVICE_ELT_PROGRAMS_SEED` is the number of the first. A program
//! depends on nothing but its number, so one that fails can be built alone. The long set, for a GPU, is
//!
//! ```sh
//! DEVICE_ELT_PROGRAMS=300 cargo test -p device-elt-programs --features cuda --test generated
//! ```

mod expression;
mod number;
mod statement;
mod types;
mod writer;

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

const QUICK_COUNT: u64 = 48;
const PROGRAMS_PER_KERNEL: usize = 4;

fn main() {
    let first = setting("DEVICE_ELT_PROGRAMS_SEED", 0);
    let numbers = Vec::from_iter(first..first + setting("DEVICE_ELT_PROGRAMS", QUICK_COUNT));
    let mut code = String::new();
    for group in numbers.chunks(PROGRAMS_PER_KERNEL) {
        code.extend(group.iter().map(|&number| writer::program(number)));
        let cases: String = group.iter().map(|number| format!("{number} => program_{number}, ")).collect();
        _ = writeln!(code, "kernel!(programs_from_{}_do_as_on_the_host: {cases});\n", group[0]);
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("programs.rs"), code).expect("writing the programs");
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
