//! The fluid between two rounds, as a file: its time, its side, and seven floats for each atom.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use device_elt::{Device, DeviceArray, Packed};
use glam::Vec3;

use super::fluid::{Atom, Fluid};

/// It replaces the file only once the new one is whole.
pub fn save(fluid: &Fluid, path: &Path) -> Result<()> {
    let atoms = fluid.atoms.to_vec()?;
    let floats = atoms.iter().flat_map(|atom| atom.site.0.into_iter().chain(atom.velocity.to_array()));
    let floats = [fluid.side].into_iter().chain(floats).flat_map(f32::to_le_bytes);
    let mut file = tempfile::NamedTempFile::new_in(path.parent().context("a checkpoint needs a file name")?)?;
    file.write_all(&fluid.time.to_le_bytes().into_iter().chain(floats).collect::<Vec<_>>())?;
    file.persist(path)?;
    Ok(())
}

pub fn load(device: &Device, path: &Path) -> Result<Fluid> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() % 28 == 12, "{} is no checkpoint: it has {} bytes", path.display(), bytes.len());
    let time = u64::from_le_bytes(bytes[..8].try_into()?);
    let floats: Vec<_> = bytes[8..].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let atom = |&[x, y, z, radius, vx, vy, vz]: &[f32; 7]| Atom {
        site: Packed([x, y, z, radius]),
        velocity: Vec3::new(vx, vy, vz),
    };
    let atoms: Vec<_> = floats[1..].as_chunks().0.iter().map(atom).collect();
    Ok(Fluid::new(DeviceArray::from_slice(device, &atoms)?, floats[0], time)?)
}
