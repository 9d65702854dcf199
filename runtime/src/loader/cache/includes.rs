//! Finds the files that a unit may include, without running a compiler.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::backend::Unit;

/// The path and the contents of every file that an `#include` might mean, whatever `#if`s stand around it.
/// The compiler's own headers are left out, since its version stands for them. `None` if a macro or a raw
/// option names files, which only the compiler could follow.
pub(super) fn contents(unit: &Unit<'_>) -> Option<Vec<Vec<u8>>> {
    let names_files = |option: &String| {
        option.starts_with("-I")
            || option.starts_with("-i")
            || option.contains("include")
            || option.contains('@')
    };
    if unit.cuda_options.iter().chain(unit.host_options).any(names_files) {
        return None;
    }
    let mut parts = Vec::new();
    let mut seen = HashSet::new();
    let mut pending: Vec<(String, Option<PathBuf>)> = vec![(unit.source.into(), None)];
    while let Some((text, own_folder)) = pending.pop() {
        for name in included_names(&text)? {
            // Joining keeps an absolute name as it is.
            let absolute = Path::new(name).is_absolute().then(PathBuf::new);
            for path in
                own_folder.iter().chain(unit.include_dirs).chain(&absolute).map(|folder| folder.join(name))
            {
                if path.is_file() && seen.insert(path.canonicalize().ok()?) {
                    let bytes = fs::read(&path).ok()?;
                    pending.push((String::from_utf8_lossy(&bytes).into(), path.parent().map(Path::to_owned)));
                    parts.extend([path.into_os_string().into_encoded_bytes(), bytes]);
                }
            }
        }
    }
    Some(parts)
}

fn included_names(text: &str) -> Option<Vec<&str>> {
    if text.contains("__has_include") {
        return None;
    }
    let directives = text.split('#').skip(1).filter_map(|rest| rest.trim_start().strip_prefix("include"));
    directives.map(|rest| rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()).collect()
}
