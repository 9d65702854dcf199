//! Where people have CUDA's libraries and headers: in a toolkit, in Debian's packages, in a conda environment,
//! or in NVIDIA's wheels.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Version;

/// One copy of CUDA, as the folders that hold its `lib` and `include` folders.
enum Installation {
    Folders(Vec<PathBuf>),
    /// What the loader finds by itself, with its headers under `/usr`.
    System,
}

/// The installations that the user's environment points to come first.
fn installations() -> Vec<Installation> {
    let toolkit =
        |root: PathBuf| Installation::Folders([subfolders(&root.join("targets")), vec![root]].concat());
    let named =
        ["CUDA_LIBRARY_PATH", "CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().flat_map(folders_in);
    let mut found: Vec<_> = named.map(toolkit).collect();
    found.extend(python_prefixes().iter().flat_map(|prefix| wheels_under(prefix)));
    found.push(Installation::System);
    found.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from).map(toolkit));
    found
}

/// The folders that an environment variable lists. An empty entry would mean the working folder.
fn folders_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter_map(|folder| std::path::absolute(folder).ok()).collect()
}

/// The folder's entries, sorted, or none if `folder` cannot be read.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The prefixes of the active Python environments, and of the `python3` on the path.
fn python_prefixes() -> Vec<PathBuf> {
    let programs = folders_in("PATH").into_iter().find(|folder| folder.join("python3").is_file());
    let on_path = programs.and_then(|folder| folder.parent().map(Path::to_owned));
    let mut prefixes =
        [folders_in("VIRTUAL_ENV"), folders_in("CONDA_PREFIX"), Vec::from_iter(on_path)].concat();
    // For Debian's own Python, pip installs under `/usr/local`.
    prefixes.iter_mut().filter(|prefix| *prefix == Path::new("/usr")).for_each(|prefix| prefix.push("local"));
    prefixes.dedup();
    prefixes
}

/// Each of CUDA 12's wheels has a folder of its own. Later ones share one, such as `cu13`.
fn wheels_under(prefix: &Path) -> Vec<Installation> {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let pythons =
        subfolders(&prefix.join("lib")).into_iter().filter(|path| name_of(path).starts_with("python3"));
    let wheels = pythons
        .flat_map(|python| {
            ["site-packages", "dist-packages"].map(|packages| python.join(packages).join("nvidia"))
        })
        .flat_map(|nvidia| subfolders(&nvidia));
    let is_shared =
        |path: &PathBuf| name_of(path).strip_prefix("cu").is_some_and(|major| major.parse::<u32>().is_ok());
    let (shared, separate): (Vec<_>, Vec<_>) = wheels.partition(is_shared);
    shared.into_iter().map(|folder| vec![folder]).chain([separate]).map(Installation::Folders).collect()
}

/// The folders that exist, in the order of preference. An empty path stands for the loader's path.
pub(super) fn library_folders() -> Vec<PathBuf> {
    let folders = installations().into_iter().flat_map(|installation| match installation {
        Installation::System => vec![PathBuf::new()],
        Installation::Folders(roots) => {
            let folders = roots.iter().flat_map(|root| [root.join("lib64"), root.join("lib")]);
            folders.filter(|folder| folder.is_dir()).collect()
        }
    });
    folders.collect()
}

/// The include folders of the installation that best matches this version of NVRTC, with the version of those headers.
pub(in crate::backend) fn header_folders(nvrtc: Version) -> Option<(Version, Vec<PathBuf>)> {
    let versioned = installations().into_iter().filter_map(|installation| {
        let folders = include_folders(installation);
        Some((folders.iter().find_map(|folder| version_of_headers(folder))?, folders))
    });
    versioned
        .filter(|(version, _)| version.0 == nvrtc.0)
        .min_by_key(|(version, _)| version.1.abs_diff(nvrtc.1))
}

fn include_folders(installation: Installation) -> Vec<PathBuf> {
    let roots = match installation {
        Installation::Folders(roots) => roots,
        Installation::System => vec!["/usr".into()],
    };
    // CUDA 13 keeps CUB and libcu++ in a folder of their own.
    let folders = roots.iter().flat_map(|root| [root.join("include"), root.join("include/cccl")]);
    let landmarks = ["cuda_runtime_api.h", "crt", "cub", "curand_kernel.h"];
    folders.filter(|folder| landmarks.iter().any(|name| folder.join(name).exists())).collect()
}

fn version_of_headers(folder: &Path) -> Option<Version> {
    let text = fs::read(folder.join("cuda_runtime_api.h")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let number: u32 = text.split_once("#define CUDART_VERSION")?.1.split_whitespace().next()?.parse().ok()?;
    Some((number / 1000, number % 1000 / 10))
}
