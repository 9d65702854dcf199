//! The kernel cache.

use std::fs;
use std::os::unix::fs::MetadataExt;

use device_elt::param::ArrayMut;
use device_elt::{DeviceArray, Program};

use crate::support::*;

fn answer(program: Program) -> i32 {
    let device = device();
    let mut out = DeviceArray::zeroed(&device, 1).unwrap();
    let kernel = device
        .compile(&program.kernel::<(ArrayMut<i32>,)>("answer"))
        .unwrap()
        .kernel::<(ArrayMut<i32>,)>("answer");
    // SAFETY: one thread writes one row.
    unsafe { kernel.unwrap().launch(1, (&mut out,)).unwrap() };
    out.get(0).unwrap()
}

const ANSWER: &str =
    r#"extern "C" __global__ void answer(ArrayMut<int> out) { if (thread_index() == 0) out[0] = VALUE; }"#;

#[test]
fn a_change_to_a_nested_include_or_a_define_is_compiled() {
    let folder = tempfile::Builder::new().prefix("odd name; $x").tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    fs::write(folder.path().join("sub/outer.h"), "#include \"inner.h\"\n").unwrap();
    for directive in ["#include <sub/outer.h>", "#define NAME \"sub/outer.h\"\n#include NAME"] {
        for (included, defined) in [(1, 10), (2, 10), (2, 20)] {
            fs::write(folder.path().join("sub/inner.h"), format!("#define VALUE {included} + MORE\n"))
                .unwrap();
            let program = Program::new(format!("{directive}\n{ANSWER}"))
                .include_dir(folder.path())
                .define("MORE", defined);
            assert_eq!(answer(program), included + defined);
        }
    }
}

#[test]
fn the_working_folder_is_not_searched_for_includes() {
    if !passed_in_child(&[]) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("near.h"), "").unwrap();
        std::env::set_current_dir(&folder).unwrap();
        assert_error(device().compile(&Program::new("#include \"near.h\"")), &["near.h"]);
    }
}

#[test]
fn another_process_reuses_an_entry_and_rebuilds_a_damaged_one() {
    let root = tempfile::tempdir().unwrap();
    let run = || passed_in_child(&[("DEVICE_ELT_CACHE_DIR", root.path().to_str().unwrap())]);
    if !run() {
        return assert_eq!(answer(Program::new(ANSWER).define("VALUE", 42)), 42);
    }
    let entries: Vec<_> =
        fs::read_dir(root.path().join("kernels")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [entry] = &entries[..] else { panic!("{entries:?}") };
    let inode = fs::metadata(entry).unwrap().ino();
    let whole = fs::read(entry).unwrap();
    run();
    assert_eq!(fs::metadata(entry).unwrap().ino(), inode);

    fs::write(entry, &whole[..whole.len() / 2]).unwrap();
    run();
    assert_eq!(fs::read(entry).unwrap().len(), whole.len());
}
