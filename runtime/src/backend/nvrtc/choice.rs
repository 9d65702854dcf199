//! Picks the NVRTC that suits a GPU and its driver.

use std::env;
use std::path::PathBuf;

use super::program::Api;
use crate::backend::toolkit::{self, LibraryCache, Search, Target, Version};
use crate::error::{Error, Result};

pub(super) struct Choice {
    pub(super) api: &'static Api,
    /// The capability to compile for: the GPU's own if this NVRTC knows that, or else the newest earlier one.
    pub(super) capability: u32,
    /// The version and the folders of CUDA's headers, if there are any.
    pub(super) headers: Option<(Version, Vec<PathBuf>)>,
}

impl Choice {
    pub(super) fn for_target(target: Target) -> Result<&'static Self> {
        static FOUND: LibraryCache<Choice> = LibraryCache::new();
        let limit = env::var("DEVICE_ELT_MAX_ARCH").ok().map(|name| capability_of(&name)).transpose()?;
        FOUND.get("NVRTC", target, || Self::search(target, target.capability.min(limit.unwrap_or(u32::MAX))))
    }

    /// The first NVRTC that knows the capability `wanted`, or else the NVRTC that comes nearest.
    fn search(target: Target, wanted: u32) -> Result<Self, String> {
        let mut search = candidates(target);
        let mut best: Option<(u32, Api, PathBuf)> = None;
        while best.as_ref().is_none_or(|(capability, ..)| *capability < wanted)
            && let Some((library, path)) = search.next()
        {
            let usable = Api::load(library).and_then(|api| {
                Ok((usable_capability(api.version(), api.capabilities(), target, wanted)?, api))
            });
            match usable {
                Ok((capability, _)) if best.as_ref().is_some_and(|(known, ..)| *known >= capability) => {}
                Ok((capability, api)) => best = Some((capability, api, path)),
                Err(reason) => search.reject(format!("{}: {reason}", path.display())),
            }
        }
        let failure = || search.failure(&target.install_advice("cuda-nvrtc", "nvrtc"));
        let (capability, api, path) = best.ok_or_else(failure)?;

        // NVRTC opens its builtins library by a bare name, which works only if that library is on the
        // loader's path or loaded already. So it is loaded here. Where that fails, NVRTC's own error says so.
        let version @ (major, minor) = api.version();
        _ = toolkit::open_file(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")));
        Ok(Self { api: Box::leak(Box::new(api)), capability, headers: toolkit::header_folders(version) })
    }
}

/// The copies of NVRTC that may suit `target`, in the order of preference.
pub(super) fn candidates(target: Target) -> Search {
    let files: Vec<_> = target.majors().map(|major| format!("libnvrtc.so.{major}")).collect();
    Search::new("DEVICE_ELT_NVRTC", &files)
}

/// The newest of an NVRTC's capabilities up to `wanted`, if the driver can load its code for that.
fn usable_capability(
    version: Version,
    known: impl Iterator<Item = u32>,
    target: Target,
    wanted: u32,
) -> Result<u32, String> {
    let capability = known.filter(|&known| known <= wanted).max();
    let capability = capability.ok_or_else(|| format!("it cannot compile for sm_{wanted}"))?;
    // A driver takes machine code from an NVRTC of any minor version, but PTX only from one no newer than itself.
    if version.0 > target.driver.0 || (capability < target.capability && version > target.driver) {
        let (major, minor) = target.driver;
        return Err(format!(
            "its version {}.{} is later than the driver's {major}.{minor}",
            version.0, version.1
        ));
    }
    Ok(capability)
}

/// 90 for `sm_90` or `sm_90a`.
pub(super) fn capability_of(architecture: &str) -> Result<u32> {
    let digits = architecture.strip_prefix("sm_").map(|rest| rest.trim_end_matches(char::is_alphabetic));
    let capability = digits.and_then(|digits| digits.parse().ok());
    capability.ok_or_else(|| Error::invalid(format!("{architecture:?} is not an architecture like sm_90")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_gpu_gets_ptx_but_only_such_as_its_driver_reads() {
        let choose = |version, capability, driver| {
            usable_capability(version, [75, 80, 90].into_iter(), Target { capability, driver }, capability)
        };
        assert_eq!(choose((12, 6), 90, (12, 2)), Ok(90));
        assert_eq!(choose((12, 6), 120, (12, 8)), Ok(90));
        assert_eq!(
            choose((12, 6), 120, (12, 2)).unwrap_err(),
            "its version 12.6 is later than the driver's 12.2"
        );
        assert_eq!(
            choose((13, 0), 90, (12, 8)).unwrap_err(),
            "its version 13.0 is later than the driver's 12.8"
        );
        assert_eq!(choose((13, 0), 61, (13, 0)).unwrap_err(), "it cannot compile for sm_61");
    }
}
