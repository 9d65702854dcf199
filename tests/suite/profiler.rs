//! The ranges that a profiler is given.

use std::fs;
use std::process::Command;

use device_elt::device;

use crate::support::*;

/// Stands in for NVTX, and writes each call to the file `LOG`.
const RECORDER: &str = r#"
#include <stdio.h>
#include <stdlib.h>
static int note(const char* line) {
    FILE* log = fopen(getenv("LOG"), "a");
    fprintf(log, "%s\n", line);
    return fclose(log);
}
extern "C" int nvtxRangePushA(const char* name) { return note(name); }
extern "C" int nvtxRangePop() { return note("end"); }
"#;

#[test]
fn a_profiler_sees_transfers_and_the_names_of_chains() {
    let folder = tempfile::tempdir().unwrap();
    let [source, library, log] =
        ["nvtx.cpp", "nvtx.so", "log"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&source, RECORDER).unwrap();
    assert!(
        Command::new("c++").args(["-shared", "-fPIC", &source, "-o", &library]).status().unwrap().success()
    );

    let profiled = [("NVTX_INJECTION64_PATH", &*library), ("DEVICE_ELT_NVTX", &library), ("LOG", &log)];
    let chain_line = line!() + 3;
    if !passed_in_child(&profiled) {
        let mut array = upload(&device(), &particles(3));
        array.iter_mut().for_each(device!(|particle| particle.id += 1)).unwrap();
        return assert_eq!(array.fields().id.to_vec().unwrap(), [1, 2, 3]);
    }
    let function = "suite::profiler::a_profiler_sees_transfers_and_the_names_of_chains";
    let chain = format!("{function} ({}:{chain_line})", file!());
    let expected = ["upload 3 of Particle", "end", &chain, "end", "download 3 of u32", "end"];
    assert_eq!(fs::read_to_string(&log).unwrap().lines().collect::<Vec<_>>(), expected);

    fs::remove_file(&log).unwrap();
    passed_in_child(&profiled[1..]);
    assert!(!fs::exists(&log).unwrap(), "without a profiler, the library is not used");
}
