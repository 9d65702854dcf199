//! The cache's folder. An entry is `MAGIC`, a checksum, the symbols' names a line each, a NUL and
//! the image. The folder may hold other people's files, so only entries are ever deleted.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hash;
use tempfile::NamedTempFile;

use crate::backend::Image;

const MAX_BYTES: u64 = 256 << 20;
const MAGIC: &[u8; 18] = b"device-elt kernel\n";
const EXTENSION: &str = "device-elt";

pub(super) struct Folder {
    path: PathBuf,
    max_bytes: u64,
}

impl Folder {
    pub(super) fn open_default() -> Option<Self> {
        Self::open(&root(std::env::var_os("DEVICE_ELT_CACHE_DIR"))?, MAX_BYTES)
    }

    /// `None` unless the folder is private to the user, since the host backend runs the code in it.
    fn open(root: &Path, max_bytes: u64) -> Option<Self> {
        let path = root.join("kernels");
        DirBuilder::new().recursive(true).mode(0o700).create(&path).ok()?;
        is_private(&fs::metadata(&path).ok()?).then_some(Self { path, max_bytes })
    }

    fn entry_path(&self, key: &Hash) -> PathBuf {
        self.path.join(key.to_hex()).with_extension(EXTENSION)
    }

    /// `None` if the entry is missing or damaged.
    pub(super) fn read(&self, key: &Hash) -> Option<Image> {
        let mut file = File::open(self.entry_path(key)).ok()?;
        // The folder could have been swapped since it was checked; this open file cannot.
        file.metadata().ok().filter(is_private)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (_, body) = entry
            .strip_prefix(MAGIC)?
            .split_first_chunk()
            .filter(|(checksum, body)| blake3::keyed_hash(key.as_bytes(), body) == **checksum)?;
        let (names, bytes) = body.split_at(memchr::memchr(0, body)?);
        // Eviction goes by this time.
        _ = file.set_modified(SystemTime::now());
        Some(Image {
            bytes: bytes[1..].into(),
            names: String::from_utf8_lossy(names).lines().map(String::from).collect(),
        })
    }

    pub(super) fn write(&self, key: &Hash, image: &Image) -> io::Result<()> {
        let body = [image.names.join("\n").as_bytes(), &[0], &image.bytes].concat();
        let mut file = NamedTempFile::new_in(&self.path)?;
        file.write_all(MAGIC)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), &body).as_bytes())?;
        file.write_all(&body)?;
        file.persist(self.entry_path(key))?;
        self.evict()
    }

    /// Keeps the most recently used entries that fit. Other processes may be doing the same.
    fn evict(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
            has_entry_name(&entry.path()).then_some(())?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut kept = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > self.max_bytes && starts_with_magic(&path) {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// An empty variable counts as unset, since it would otherwise mean the working folder.
fn root(variable: Option<OsString>) -> Option<PathBuf> {
    match variable {
        Some(chosen) if !chosen.is_empty() => Some(chosen.into()),
        _ => Some(dirs::cache_dir()?.join("device-elt")),
    }
}

fn has_entry_name(path: &Path) -> bool {
    let is_key = path.file_stem().is_some_and(|stem| Hash::from_hex(stem.as_encoded_bytes()).is_ok());
    is_key && path.extension().is_some_and(|extension| extension == EXTENSION)
}

fn starts_with_magic(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *MAGIC
}

fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o077 == 0
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use super::*;

    fn image(fill: u8) -> Image {
        Image { bytes: vec![fill; 1000], names: vec!["a".into(), "b".into()] }
    }

    #[test]
    fn any_damage_or_another_key_is_a_miss() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path(), MAX_BYTES).unwrap();
        let key = blake3::hash(b"1");
        let other = blake3::hash(b"2");
        folder.write(&key, &image(0)).unwrap();
        let read = folder.read(&key).unwrap();
        assert_eq!((read.bytes, read.names), (image(0).bytes, image(0).names));

        let path = folder.entry_path(&key);
        fs::copy(&path, folder.entry_path(&other)).unwrap();
        assert!(folder.read(&other).is_none());
        let whole = fs::read(&path).unwrap();
        for damaged in [&whole[..0], &whole[..500], &[&whole[..600], &[1], &whole[601..]].concat()] {
            fs::write(&path, damaged).unwrap();
            assert!(folder.read(&key).is_none());
        }
    }

    #[test]
    fn the_least_recently_used_entries_go_when_it_is_full() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path(), 2500).unwrap();
        let keys = [b"0", b"1", b"2"].map(|name| blake3::hash(name));
        for (key, age) in [(&keys[0], 20), (&keys[1], 10)] {
            folder.write(key, &image(1)).unwrap();
            File::open(folder.entry_path(key))
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        folder.read(&keys[0]).unwrap();
        folder.write(&keys[2], &image(1)).unwrap();
        assert_eq!(keys.map(|key| folder.read(&key).is_some()), [true, false, true]);
    }

    #[test]
    fn files_that_it_did_not_write_are_never_deleted() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path(), 0).unwrap();
        let named_by_hash = folder.path.join(blake3::hash(b"a").to_hex());
        let named_as_an_entry = folder.entry_path(&blake3::hash(b"b"));
        let others = [folder.path.join("saxpy.cu"), named_by_hash, named_as_an_entry];
        others.iter().for_each(|path| fs::write(path, [7; 100]).unwrap());

        let key = blake3::hash(b"c");
        folder.write(&key, &image(1)).unwrap();
        assert!(!folder.entry_path(&key).exists());
        others.iter().for_each(|path| assert_eq!(fs::read(path).unwrap(), [7; 100]));
    }

    #[test]
    fn other_files_do_not_count_against_the_limit() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path(), 2500).unwrap();
        let keys = [b"0", b"1"].map(|name| blake3::hash(name));
        folder.write(&keys[0], &image(1)).unwrap();
        fs::write(folder.path.join("weights.bin"), [7; 5000]).unwrap();
        folder.write(&keys[1], &image(1)).unwrap();
        assert_eq!(keys.map(|key| folder.read(&key).is_some()), [true, true]);
    }

    #[test]
    fn an_empty_variable_is_unset() {
        assert_eq!(root(Some("".into())), root(None));
        assert_eq!(root(Some("mine".into())), Some("mine".into()));
    }

    #[test]
    fn a_folder_that_others_can_reach_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path(), MAX_BYTES).unwrap();
        assert_eq!(fs::metadata(&folder.path).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&folder.path, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Folder::open(root.path(), MAX_BYTES).is_none());
    }
}
