//! The peers in CUDA C++. They are compiled side by side, and except in a quick run before anything is timed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, thread};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::harness::run_peer;

macro_rules! joined {
    ($($file:literal),*) => {
        concat!(include_str!("peer.cuh"), $(include_str!($file)),*)
    };
}

/// Each section that has a peer, and its source.
const SOURCES: &[(&str, &str)] = &[
    ("fused", joined!("fused.cu")),
    ("graphs", joined!("graphs.cu")),
    ("lists", joined!("cub.cuh", "lists.cu")),
    ("molecules", joined!("cub.cuh", "molecules.cu")),
    ("numbers", joined!("cub.cuh", "cub.cu")),
    ("records", joined!("thrust.cu")),
];

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Compiles the peers of `sections`. They last as long as the folder.
pub fn compile(sections: &[&str]) -> Result<TempDir> {
    let root = tempfile::tempdir()?;
    let compile_one = |section: &str, source: &str| {
        let folder = root.path().join(section);
        fs::create_dir(&folder)?;
        fs::write(folder.join("peer.cu"), source)?;
        let options = ["-O3", "-std=c++17", "-arch=native", "--extended-lambda", "peer.cu", "-o", "peer"];
        run_peer(Command::new("nvcc").current_dir(&folder).args(options)).map(drop)
    };
    thread::scope(|scope| {
        let wanted = SOURCES.iter().filter(|(section, _)| sections.contains(section));
        let threads =
            Vec::from_iter(wanted.map(|(section, source)| scope.spawn(|| compile_one(section, source))));
        threads.into_iter().try_for_each(|thread| thread.join().expect("compiling does not panic"))
    })?;
    FOLDER.get_or_init(|| root.path().into());
    Ok(root)
}

/// Runs the peer of `section`.
pub fn cuda_peer(section: &str) -> Result<HashMap<String, f64>> {
    let root = FOLDER.get().context("the peers have not been compiled")?;
    run_peer(&mut Command::new(root.join(section).join("peer")))
}
