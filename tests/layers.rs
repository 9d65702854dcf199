//! The runtime's layers import only from those before them, as docs/architecture.md lists them.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 12] = [
    "error", "backend", "memory", "loader", "element", "array", "kernel", "ops", "fft", "compiler", "iter",
    "interop",
];
/// What `lib.rs` alone can give: the macros, and what their output names.
const MACROS: [&str; 4] = ["device", "device_fn", "Bundle", "__private"];

/// The first name of each path that starts with `crate::`, outside comments and the unit tests at a file's end.
fn imported_names(source: &str) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    let first_name = |path: &str| {
        path.trim_start_matches('{').chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
    };
    paths.map(first_name).collect()
}

fn find_faults(folder: &Path, allowed: &[&str], faults: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            find_faults(&path, allowed, faults);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let names = imported_names(&fs::read_to_string(&path).unwrap());
            let wrong = names.iter().filter(|name| !allowed.contains(&name.as_str()));
            faults.extend(wrong.map(|name| format!("{} uses crate::{name}", path.display())));
        }
    }
}

#[test]
fn each_layer_imports_only_from_earlier_ones() {
    let mut faults = Vec::new();
    for (index, layer) in LAYERS.iter().enumerate().skip(1) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/src").join(layer);
        find_faults(&folder, &[&LAYERS[..=index], &MACROS[..]].concat(), &mut faults);
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
