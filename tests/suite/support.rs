//! What the tests share.

use std::fmt::Debug;
use std::process::Command;

use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, DeviceElt, HostArray, Kernel, Result, Stream};
use rand::SeedableRng;
use rand::rngs::SmallRng;

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
pub struct Particle {
    pub pos: Vec3,
    pub id: u32,
    pub mass: f64,
    pub charge: i16,
    pub alive: bool,
}

/// Every field differs from the others, and from the neighbouring rows.
pub fn particle(row: usize) -> Particle {
    let n = (row % 100_003) as f32;
    Particle {
        pos: Vec3 { x: n, y: n + 0.25, z: -n },
        id: row as u32,
        mass: row as f64 * 0.5,
        charge: (row % 601) as i16 - 300,
        alive: !row.is_multiple_of(3),
    }
}

pub fn particles(len: usize) -> Vec<Particle> {
    (0..len).map(particle).collect()
}

/// The same values on every run.
pub fn random<T>(len: usize, mut value: impl FnMut(&mut SmallRng) -> T) -> Vec<T> {
    let mut rng = SmallRng::seed_from_u64(len as u64);
    (0..len).map(|_| value(&mut rng)).collect()
}

pub fn device() -> Device {
    Device::new().unwrap()
}

pub fn upload<T: DeviceElt>(stream: &Stream, records: &[T]) -> DeviceArray<T> {
    DeviceArray::from_slice(stream, records).unwrap()
}

/// Asserts that it is an error whose message holds all of `parts`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("no error; expected one with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}

/// Like `assert_eq`, but shows only the first row that differs.
#[track_caller]
pub fn assert_rows<T: Debug + PartialEq>(got: &[T], expected: &[T], what: &str) {
    if let Some(row) = (0..got.len().max(expected.len())).find(|&row| got.get(row) != expected.get(row)) {
        assert_eq!(got.get(row), expected.get(row), "{what}: row {row} of {}", expected.len());
    }
}

/// Runs `body` once for each row of a zeroed `out`, with `i` as the row and `in` holding `records`.
pub fn transform<T: DeviceElt, U: DeviceElt>(
    records: &[T],
    [from, to]: [&str; 2],
    body: &str,
) -> Result<Vec<U>> {
    let source = format!(
        "extern \"C\" __global__ void each(Array<{from}> in, ArrayMut<{to}> out) {{
            size_t i = thread_index();
            if (i >= len(in)) return;
            {body}
        }}"
    );
    let device = device();
    let kernel = device.kernel::<(Array<T>, ArrayMut<U>)>("each", &source)?;
    let mut out = DeviceArray::zeroed(&device, records.len())?;
    // SAFETY: each test's body touches only row `i`.
    unsafe { kernel.launch(records.len(), (&upload(&device, records), &mut out))? };
    out.to_vec()
}

/// A kernel that copies an array and then overwrites its first row with a value.
pub struct Copier<T>(Kernel<(Array<T>, T, ArrayMut<T>)>, Device);

impl<T: DeviceElt + Clone + Debug + PartialEq> Copier<T> {
    pub fn new(cpp_type: &str) -> Self {
        let source = format!(
            "using E = {cpp_type};
            extern \"C\" __global__ void copy(Array<E> from, E first, ArrayMut<E> to) {{
                size_t i = thread_index();
                if (i < len(from)) store(to, i, i == 0 ? first : load(from, i));
            }}"
        );
        let device = device();
        Self(device.kernel("copy", &source).unwrap(), device)
    }

    /// Checks that `records` survive a transfer, a kernel and being passed by value.
    #[track_caller]
    pub fn check(&self, records: &[T]) {
        let from = upload(&self.1, records);
        let mut to = DeviceArray::zeroed(&self.1, records.len()).unwrap();
        assert_rows(&from.to_vec().unwrap(), records, "the transfer");
        let Some(last) = records.last() else { return };
        // SAFETY: both arrays have a row for each thread that passes the test.
        unsafe { self.0.launch(records.len(), (&from, last.clone(), &mut to)).unwrap() };
        assert_rows(
            &to.to_vec().unwrap(),
            &[std::slice::from_ref(last), &records[1..]].concat(),
            "the kernel",
        );
    }
}

/// Stalls streams until it is opened or dropped, with a kernel that polls pinned memory.
///
/// A GPU makes every stream wait while it loads code or unpins memory. So tests that stall are run
/// on one thread there, and launch their kernels only after compiling them all.
pub struct Gate {
    _flag: HostArray<u32>,
    address: usize,
    wait: Kernel<(usize,)>,
    device: Device,
}

impl Gate {
    pub fn new(device: &Device) -> Self {
        // It gives up after a minute or so, so that a failing test does not hang.
        let source = r#"extern "C" __global__ void stall(size_t flag) {
            for (int n = 0; n < 600000 && *(volatile unsigned*)flag == 0; ++n) __nanosleep(100000);
        }"#;
        let mut flag = HostArray::zeroed(device, 1).unwrap();
        let address = flag.column_mut::<u32>("").unwrap().as_mut_ptr().expose_provenance();
        Self { _flag: flag, address, wait: device.kernel("stall", source).unwrap(), device: device.clone() }
    }

    pub fn stall(&self, stream: &Stream) {
        let one_thread = device_elt::LaunchConfig::grid([1; 3], [1; 3]);
        // SAFETY: the flag lives until `drop` has waited for the kernel.
        unsafe { self.wait.on(stream).launch(one_thread, (self.address,)).unwrap() };
    }

    pub fn open(&self) {
        // SAFETY: the address is the flag's, to which no reference is alive.
        unsafe { std::ptr::with_exposed_provenance_mut::<u32>(self.address).write_volatile(1) };
    }

    /// Opens it once work that wrongly did not wait has had time to run.
    pub fn open_later(&self) {
        std::thread::sleep(std::time::Duration::from_millis(30));
        self.open();
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
        _ = self.device.synchronize();
    }
}

/// Runs the calling test again in a process of its own, with `variables` set. Returns false in that
/// process, which then does the work, and true here once it has passed.
#[track_caller]
pub fn passed_in_child(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "DEVICE_ELT_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        return false;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", &test, "--include-ignored"])
        .env(MARK, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains("1 passed"), "{}\n{stdout}\n{stderr}", output.status);
    true
}
