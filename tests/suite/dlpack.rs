//! DLPack against a producer and a consumer that declare the C struct for themselves.
//! `examples/python` tests NumPy, PyTorch and CuPy.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{slice, thread};

use device_elt::dlpack::{self, Consumer, ReadOnly, Shared, Tensor};
use device_elt::{Complex, Device, DeviceArray, DeviceElt, Kernel, Packed, Result};
use half::{bf16, f16};

use crate::foreign::Memory;
use crate::support::*;

/// `DLManagedTensorVersioned`, with its members flattened.
#[repr(C)]
#[derive(Clone, Copy)]
struct Managed {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
    flags: u64,
    data: *mut c_void,
    device_type: u32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// A tensor in a consumer's hands.
struct Consumed(*mut Managed);

// SAFETY: any thread may call a deleter.
unsafe impl Send for Consumed {}

impl Consumed {
    fn new(tensor: Result<Tensor>) -> Self {
        Self(tensor.unwrap().into_raw().as_ptr().cast())
    }

    fn get(&self) -> Managed {
        // SAFETY: it lives until `drop`.
        unsafe { *self.0 }
    }

    /// The shape and the strides.
    fn axes(&self) -> [&[i64]; 2] {
        let Managed { rank, shape, strides, .. } = self.get();
        // SAFETY: both have a value for each axis.
        [shape, strides].map(|values| unsafe { slice::from_raw_parts(values, rank as usize) })
    }
}

impl Drop for Consumed {
    fn drop(&mut self) {
        // SAFETY: this is the one call.
        unsafe { self.get().deleter.unwrap()(self.0) }
    }
}

/// A tensor of two `u32` from word `first` on, as `change` leaves it. It holds a count of `memory`.
fn produce(memory: &Arc<Memory>, first: u64, change: impl FnOnce(&mut Managed)) -> Tensor {
    unsafe extern "C" fn delete(managed: *mut Managed) {
        // SAFETY: `produce` made both.
        drop(unsafe { Arc::from_raw(Box::from_raw(managed).context.cast::<Memory>()) });
    }
    let (device_type, device_id) = dlpack::device_of(&device());
    let mut managed = Box::new(Managed {
        version: [1, 0],
        context: Arc::into_raw(memory.clone()).cast_mut().cast(),
        deleter: Some(delete),
        flags: 0,
        data: memory.at(0),
        device_type,
        device_id,
        rank: 1,
        code: 1,
        bits: 32,
        lanes: 1,
        shape: const { &[2i64] }.as_ptr(),
        strides: ptr::null(),
        byte_offset: first * 4,
    });
    change(&mut managed);
    // SAFETY: it is valid until its deleter is called.
    unsafe { Tensor::from_raw(NonNull::from(Box::leak(managed)).cast()) }
}

fn shaped(shape: &'static [i64], strides: &'static [i64]) -> impl Fn(&mut Managed) + Copy {
    |managed| {
        (managed.rank, managed.shape, managed.strides) =
            (shape.len() as i32, shape.as_ptr(), strides.as_ptr())
    }
}

fn import<T: DeviceElt>(device: &Device, tensors: Vec<(&str, Tensor)>) -> Result<DeviceArray<T>> {
    // SAFETY: each test's tensors are ready, and it reads their memory only after a `synchronize`.
    unsafe { DeviceArray::from_dlpack(device, tensors) }
}

/// A consumer's kernel, which doubles the `u32` at an address.
fn doubler(device: &Device) -> Kernel<(usize,)> {
    let source = r#"extern "C" __global__ void twice(size_t address) {
        if (address && thread_index() == 0) *(unsigned*)address *= 2;
    }"#;
    let twice = device.kernel("twice", source).unwrap();
    // SAFETY: it touches nothing. This loads it.
    unsafe { twice.launch(1, (0,)).unwrap() };
    twice
}

#[test]
fn an_export_describes_its_column_where_it_lies() {
    let device = device();
    let grid = upload(&device, &particles(6)).reshape(&[2, 3]).unwrap();
    let address = grid.lend(|loan| loan.column("mass").unwrap()).unwrap();
    let mut shared = Shared::new(grid);
    let tensor = Consumed::new(shared.export("mass", Consumer::blocking()));
    let managed = tensor.get();
    assert_eq!((managed.version[0], managed.flags, managed.data, managed.byte_offset), (1, 1, address, 0));
    assert_eq!((managed.device_type, managed.device_id), (if device.ordinal().is_some() { 2 } else { 1 }, 0));
    assert_eq!(tensor.axes(), [[2, 3], [3, 1]]);
    assert_eq!(Consumed::new(shared.export_mut("mass", Consumer::blocking())).get().flags, 0);

    let view = shared.array().unwrap().view(4..).unwrap();
    // SAFETY: nothing is written.
    let tail = Consumed::new(unsafe { view.to_dlpack("mass", Consumer::blocking()) });
    assert_eq!((tail.get().data, tail.axes()), (address.wrapping_byte_add(4 * 8), [&[2][..], &[1]]));
}

#[test]
fn each_leaf_has_the_standards_dtype_and_comes_back_as_itself() {
    #[track_caller]
    fn check<T: DeviceElt + Copy + PartialEq + std::fmt::Debug>(value: T, code: u8, bits: u8, shape: &[i64]) {
        let device = device();
        let mut shared = Shared::new(upload(&device, &[value; 5]));
        let tensor = Consumed::new(shared.export("", Consumer::blocking()));
        assert_eq!((tensor.get().code, tensor.get().bits, tensor.get().lanes), (code, bits, 1));
        assert_eq!(tensor.axes()[0], shape);
        let again = import::<T>(&device, vec![("", shared.export_mut("", Consumer::blocking()).unwrap())]);
        assert_eq!(again.unwrap().to_vec().unwrap(), [value; 5]);
        device.synchronize().unwrap();
    }
    check(-3i8, 0, 8, &[5]);
    check(-3isize, 0, 64, &[5]);
    check(3u16, 1, 16, &[5]);
    check('é', 1, 32, &[5]);
    check(f16::ONE, 2, 16, &[5]);
    check(0.5f64, 2, 64, &[5]);
    check(bf16::ONE, 4, 16, &[5]);
    check(Complex::new(1f32, 2.0), 5, 64, &[5]);
    check(Complex::new(1f64, 2.0), 5, 128, &[5]);
    check(true, 6, 8, &[5]);
    check(Packed([1f32, 2.0, 3.0]), 2, 32, &[5, 3]);
}

#[test]
fn scalars_and_empty_arrays_pass_both_ways() {
    let device = device();
    for (records, shape) in [(&[7u32][..], &[][..]), (&[], &[3, 0])] {
        let mut shared = Shared::new(upload(&device, records).reshape(shape).unwrap());
        assert_eq!(
            Consumed::new(shared.export("", Consumer::blocking())).get().data.is_null(),
            records.is_empty()
        );
        let again = import::<u32>(&device, vec![("", shared.export_mut("", Consumer::blocking()).unwrap())]);
        let again = again.unwrap();
        assert_eq!((again.shape(), &again.to_vec().unwrap()[..]), (shape, records));
    }
    device.synchronize().unwrap();
}

#[test]
fn a_refused_export_names_its_cause_and_claims_nothing() {
    let device = device();
    let mut shared = Shared::new(upload(&device, &[(1i128, 2u8)]));
    assert_error(shared.export_mut("0", Consumer::blocking()), &["\"0\"", "dtype for i128"]);
    assert_error(shared.export_mut("2", Consumer::blocking()), &["\"2\"", "no such column"]);
    for stream in [0, -2] {
        // SAFETY: it is no `CUstream`.
        let consumer = unsafe { Consumer::on_stream(Some(stream)) };
        assert_error(shared.export_mut("1", consumer), &[&format!("stream is {stream}")]);
    }
    assert!(shared.into_array().is_ok());
    let vast = Shared::new(upload::<u8>(&device, &[]).reshape(&[0, usize::MAX]).unwrap());
    assert_error(vast.export("", Consumer::blocking()), &["overflows"]);
}

#[test]
fn rust_gets_only_the_access_that_the_live_tensors_leave() {
    let mut shared = Shared::new(upload(&device(), &particles(2)));
    let [first, second] = [(); 2].map(|()| shared.export("id", Consumer::blocking()).unwrap());
    assert_eq!(shared.array().unwrap().get(1).unwrap(), particle(1));
    drop(first);
    assert_error(shared.array_mut(), &["\"id\"", "read-only tensor"]);

    let writable = shared.export_mut("pos.y", Consumer::blocking()).unwrap();
    assert_error(shared.array(), &["\"pos.y\"", "writable tensor"]);
    drop(writable);
    let mut shared = *shared.into_array().unwrap_err().value;
    drop(second);
    shared.array_mut().unwrap().set(0, &particle(5)).unwrap();
    assert_eq!(shared.into_array().unwrap().to_vec().unwrap(), [particle(5), particle(1)]);
}

#[test]
fn the_last_deleter_frees_the_memory_on_any_thread() {
    let device = device();
    let shared = Shared::new(upload(&device, &particles(100)));
    let [id, mass] = ["id", "mass"].map(|path| Consumed::new(shared.export(path, Consumer::blocking())));
    let live = device.memory_stats().live_bytes;
    drop((shared, id));
    assert!(live > 0 && device.memory_stats().live_bytes == live);
    thread::spawn(|| drop(mass)).join().unwrap();
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn a_consumers_writes_are_seen_and_an_invalid_one_is_an_error() {
    let (device, theirs) = (device(), device());
    let mut array = upload(&device, &[(21u32, 'a'), (0, char::MAX)]);
    let twice = doubler(&theirs);
    for (path, row) in [("0", 0), ("1", 1)] {
        // SAFETY: the kernel touches one row, and has ended before we use the array again.
        unsafe {
            let tensor =
                Consumed::new(array.view_mut(row..).unwrap().to_dlpack_mut(path, Consumer::blocking()));
            twice.launch(1, (tensor.get().data.expose_provenance(),)).unwrap();
            theirs.synchronize().unwrap();
        }
    }
    assert_eq!(array.get(0).unwrap(), (42, 'a'));
    assert_error(array.to_vec(), &["row 1", "char"]);
}

#[test]
fn stalled_a_consumer_comes_after_our_earlier_work_however_it_waits() {
    let (device, theirs) = (device(), device());
    let twice = doubler(&theirs);
    let slow = device.new_stream().unwrap();
    // SAFETY: `theirs` outlives the export.
    for consumer in [Consumer::blocking(), unsafe { Consumer::on_stream(dlpack::stream_of(&theirs)) }] {
        let gate = Gate::new(&device);
        let mut array = upload(&device, &[1u32]);
        gate.stall(&slow);
        array.on_mut(&slow).fill(&21).unwrap();
        let mut shared = Shared::new(array);
        thread::scope(|scope| {
            scope.spawn(|| gate.open_later());
            let tensor = Consumed::new(shared.export_mut("", consumer));
            // SAFETY: the tensor has a row, and outlives the kernel.
            unsafe { twice.launch(1, (tensor.get().data.expose_provenance(),)).unwrap() };
            theirs.synchronize().unwrap();
        });
        assert_eq!(shared.array().unwrap().get(0).unwrap(), 42);
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn stalled_an_export_to_a_stream_leaves_the_host_free() {
    let (device, theirs) = (Device::cuda(0).unwrap(), Device::cuda(0).unwrap());
    // SAFETY: null is the legacy default stream.
    let legacy = unsafe { theirs.wrap_stream(ptr::null_mut(), ()).unwrap() };
    assert_eq!(dlpack::stream_of(&legacy), Some(1));
    let own = dlpack::stream_of(&theirs);
    for (number, stream, waits) in
        [(own, &*theirs, true), (None, &legacy, true), (Some(1), &legacy, true), (Some(-1), &legacy, false)]
    {
        let gate = Gate::new(&device);
        let mut array = upload(&device, &[1u32]);
        gate.stall(&device);
        array.fill(&2).unwrap();
        // SAFETY: the stream outlives the export, and nothing reads the tensor.
        let tensor = unsafe { array.to_dlpack("", Consumer::on_stream(number)).unwrap() };
        let reached = stream.record().unwrap();
        thread::sleep(std::time::Duration::from_millis(30));
        let is_held_back = !reached.is_done().unwrap();
        gate.open();
        drop(tensor);
        assert_eq!(is_held_back, waits, "stream {number:?}");
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn stalled_the_deleter_waits_for_work_on_a_stream_that_it_was_never_told_of() {
    let (device, theirs) = (Device::cuda(0).unwrap(), Device::cuda(0).unwrap());
    let twice = doubler(&theirs);
    let gate = Gate::new(&theirs);
    let mut shared = Shared::new(upload(&device, &[21u32]));
    let tensor = Consumed::new(shared.export_mut("", Consumer::blocking()));
    gate.stall(&theirs);
    // SAFETY: the tensor has a row, and its deleter waits for the kernel.
    unsafe { twice.launch(1, (tensor.get().data.expose_provenance(),)).unwrap() };
    thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        drop(tensor);
        assert_eq!(shared.array().unwrap().get(0).unwrap(), 42);
    });
}

#[test]
fn an_import_matches_names_and_works_in_place_until_it_deletes() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Edge {
        weight: u32,
        ends: Packed<u32, 2>,
    }
    let device = device();
    let memory = Memory::new(&[0, 1, 2, 3, 4, 5, 6, 7]);
    // The stride of an axis of extent 1 is never taken, and a later minor version is compatible.
    let ends = produce(&memory, 4, shaped(&[1, 2, 2], &[-9, 2, 1]));
    let weight = produce(&memory, 1, |managed| {
        shaped(&[1, 2], &[0, 1])(managed);
        managed.version = [1, 99];
    });
    let mut edges = import::<Edge>(&device, vec![("ends", ends), ("weight", weight)]).unwrap();
    assert_eq!(
        (edges.shape(), edges.get(1).unwrap()),
        (&[1, 2][..], Edge { weight: 2, ends: Packed([6, 7]) })
    );
    edges.set(0, &Edge { weight: 10, ends: Packed([40, 50]) }).unwrap();
    device.synchronize().unwrap();
    assert_eq!((memory.words(), Arc::strong_count(&memory)), (vec![0, 10, 2, 3, 40, 50, 6, 7], 3));
    drop(edges);
    device.synchronize().unwrap();
    assert_eq!(Arc::strong_count(&memory), 1);
}

#[test]
fn a_read_only_tensor_makes_a_read_only_array() {
    let device = device();
    let memory = Memory::new(&[8, 9]);
    let tensor = || produce(&memory, 0, |managed| managed.flags = 1);
    assert_error(import::<u32>(&device, vec![("", tensor())]), &["read-only"]);
    // SAFETY: nothing writes the memory.
    let array = unsafe { ReadOnly::<u32>::from_dlpack(&device, [("", tensor())]).unwrap() };
    assert_eq!(array.to_vec().unwrap(), [8, 9]);
}

#[test]
fn an_unfit_tensor_is_refused_by_name_and_every_deleter_is_called() {
    let device = device();
    let memory = Memory::new(&[0; 8]);
    let refused = |change: &dyn Fn(&mut Managed), reason: &str| {
        let tensors = vec![("0", produce(&memory, 0, |_| ())), ("1", produce(&memory, 2, change))];
        assert_error(import::<(u32, u32)>(&device, tensors), &["column \"1\"", reason]);
        assert_eq!(Arc::strong_count(&memory), 1);
    };
    refused(&|managed| managed.version = [2, 1], "version is 2.1");
    refused(&|managed| managed.device_type = 77, "type 77");
    refused(&|managed| (managed.device_type, managed.device_id) = (2, 5), "on GPU 5");
    refused(&|managed| managed.code = 2, "dtype is float32, but u32 needs uint32");
    refused(&|managed| managed.code = 200, "code 200");
    refused(&|managed| managed.bits = 16, "uint16");
    refused(&|managed| managed.lanes = 2, "2 lanes");
    refused(&|managed| managed.rank = -1, "rank is -1");
    refused(&|managed| managed.shape = ptr::null(), "shape is null");
    refused(&shaped(&[1; 17], &[1; 17]), "rank 17");
    refused(&shaped(&[-2], &[1]), "negative");
    refused(&shaped(&[i64::MAX, 3], &[3, 1]), "too large");
    refused(&shaped(&[3], &[1]), "shape is [3], but that of \"0\" is [2]");
    refused(&shaped(&[2, 1], &[1, 1]), "shape is [2, 1]");
    refused(&shaped(&[2], &[2]), "strides are [2]");
    refused(&shaped(&[2], &[0]), "strides are [0]");
    refused(&shaped(&[2, 2], &[1, 2]), "strides are [1, 2]");
    refused(&|managed| managed.byte_offset = 10, "multiple of 4");
    refused(&|managed| managed.byte_offset = 4, "overlaps");
    refused(&|managed| managed.byte_offset = u64::MAX, "overflows");
    refused(&|managed| managed.data = ptr::null_mut(), "null");
}

#[test]
fn tensors_must_match_the_leaves_one_to_one() {
    let device = device();
    let memory = Memory::new(&[0; 8]);
    let named = |names: &[&'static str]| -> Vec<_> {
        (0..).zip(names).map(|(index, &name)| (name, produce(&memory, 2 * index, |_| ()))).collect()
    };
    assert_error(import::<(u32, u32)>(&device, named(&["0"])), &["\"1\"", "no tensor"]);
    assert_error(import::<(u32, u32)>(&device, named(&["0", "0", "1"])), &["\"0\"", "two tensors"]);
    assert_error(import::<(u32, u32)>(&device, named(&["0", "x", "1"])), &["\"x\"", "no such column"]);
    assert_error(import::<Packed<u32, 3>>(&device, named(&[""])), &["last axis of 3"]);
    assert_error(import::<u128>(&device, named(&[""])), &["dtype for u128"]);
    assert_error(import::<()>(&device, named(&[])), &["no column"]);
    assert_eq!(Arc::strong_count(&memory), 1);
}
