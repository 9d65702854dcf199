//! Other libraries' streams and buffers. A second opened device stands in for such a library on both
//! backends, and cust and cudarc are the real ones on a GPU.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use device_elt::param::{ArrayMut, Texture};
use device_elt::{Device, DeviceArray, DeviceElt, Result, Stream};

use crate::support::*;

/// Words of memory that the device under test does not own.
pub struct Memory {
    words: DeviceArray<u32>,
    address: usize,
}

impl Memory {
    pub fn new(words: &[u32]) -> Arc<Self> {
        let words = upload(&device(), words);
        let address = words.lend(|loan| loan.columns()[0].expose_provenance()).unwrap();
        words.stream().synchronize().unwrap();
        Arc::new(Self { words, address })
    }

    pub fn at(&self, byte: usize) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.address + byte)
    }

    pub fn words(&self) -> Vec<u32> {
        self.words.to_vec().unwrap()
    }

    /// An array over the spans, each an offset and a size in bytes.
    fn array<T: DeviceElt>(
        self: &Arc<Self>,
        stream: &Stream,
        shape: &[usize],
        spans: &[(usize, usize)],
    ) -> Result<DeviceArray<T>> {
        let columns: Vec<_> = spans.iter().map(|&(offset, bytes)| (self.at(offset), bytes)).collect();
        // SAFETY: each test's spans lie in the words, which it reads only after a `synchronize`.
        unsafe { DeviceArray::from_raw_columns(stream, shape, &columns, self.clone()) }
    }
}

#[test]
fn an_array_reads_and_writes_foreign_buffers_and_nothing_beside_them() {
    let device = device();
    let memory = Memory::new(&[0, 1, 2, 3, 4, 5, 6, 7]);
    let mut array = memory.array::<(u32, i32)>(&device, &[2, 1], &[(20, 12), (4, 8)]).unwrap();
    assert_eq!((array.shape(), array.to_vec().unwrap()), (&[2, 1][..], vec![(5, 1), (6, 2)]));
    assert_eq!(device.memory_stats().live_bytes, 0);
    array.copy_from(&[(50, 10), (60, 20)]).unwrap();
    device.synchronize().unwrap();
    assert_eq!(memory.words(), [0, 10, 20, 3, 4, 50, 60, 7]);
}

#[test]
fn a_texture_reads_a_foreign_buffer_that_starts_anywhere() {
    let source = r#"extern "C" __global__ void fetch(Texture<unsigned> from, ArrayMut<unsigned> to) {
        if (thread_index() < len(to)) to[thread_index()] = load(from, thread_index());
    }"#;
    let device = device();
    let memory = Memory::new(&[10, 11, 12, 13, 14]);
    let fetch = device.kernel::<(Texture<u32>, ArrayMut<u32>)>("fetch", source).unwrap();
    let from = memory.array(&device, &[2], &[(12, 8)]).unwrap();
    let mut to = upload(&device, &[0u32; 2]);
    // SAFETY: both have two rows.
    unsafe { fetch.launch(2, (&from, &mut to)).unwrap() };
    assert_eq!(to.to_vec().unwrap(), [13, 14]);
}

#[test]
fn unfit_buffers_are_refused_by_name_and_their_owner_is_dropped() {
    let device = device();
    let memory = Memory::new(&[0; 16]);
    let pairs = |shape: &[usize], spans: &[_]| memory.array::<(u32, u64)>(&device, shape, spans);
    assert_error(pairs(&[2], &[(0, 8)]), &["2 columns", "1 buffers"]);
    assert_error(pairs(&[2], &[(0, 8), (8, 15)]), &["\"1\"", "need 16 bytes", "has 15"]);
    assert_error(pairs(&[2], &[(0, 8), (12, 16)]), &["\"1\"", "multiple of 8"]);
    assert_error(pairs(&[2], &[(4, 8), (8, 16)]), &["\"1\"", "overlaps that of \"0\""]);
    assert_error(pairs(&[2], &[(20, 8), (8, 16)]), &["\"1\"", "overlaps that of \"0\""]);
    assert_error(pairs(&[usize::MAX / 2], &[(0, 8), (8, 16)]), &["too large"]);
    assert_error(pairs(&[1; 17], &[(0, 8), (8, 16)]), &["rank 17"]);
    for (address, reason) in [(0, "null"), (usize::MAX - 3, "end of the address space")] {
        let columns = [(ptr::without_provenance_mut(address), 8)];
        // SAFETY: it is refused before anything is read.
        assert_error(unsafe { DeviceArray::<u32>::from_raw_columns(&device, &[2], &columns, ()) }, &[reason]);
    }
    assert_eq!(Arc::strong_count(&memory), 1);
    assert!(pairs(&[2], &[(0, 8), (8, 16)]).is_ok());
    assert!(pairs(&[0], &[(1, 0), (1, 0)]).unwrap().to_vec().unwrap().is_empty());
}

#[test]
fn the_owner_goes_with_the_last_column_and_growth_leaves_the_buffer() {
    let device = device();
    let memory = Memory::new(&[1, 2]);
    let (first, mut second) = memory.array::<(u32, u32)>(&device, &[1], &[(0, 4), (4, 4)]).unwrap().unzip();
    first.free().unwrap();
    device.synchronize().unwrap();
    assert_eq!(Arc::strong_count(&memory), 2);
    second.extend(&[3]).unwrap();
    assert_eq!(second.to_vec().unwrap(), [2, 3]);
    device.synchronize().unwrap();
    assert_eq!((Arc::strong_count(&memory), memory.words()), (1, vec![1, 2]));
}

#[test]
fn stalled_dropping_the_array_waits_for_its_work_and_releases_the_owner() {
    let device = device();
    let memory = Memory::new(&[1]);
    let gate = Gate::new(&device);
    let mut array = memory.array::<u32>(&device, &[1], &[(0, 4)]).unwrap();
    gate.stall(&device);
    array.fill(&3).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        drop(array);
        assert_eq!((Arc::strong_count(&memory), memory.words()), (1, vec![3]));
    });
}

#[test]
fn a_loan_of_a_view_starts_at_its_first_row() {
    let array = upload(&device(), &particles(9));
    let address = |view: device_elt::View<Particle>| view.lend(|loan| loan.column("mass").unwrap().addr());
    assert_eq!(address(array.view(3..).unwrap()).unwrap() - address(array.as_view()).unwrap(), 3 * 8);
    assert_error(array.lend(|loan| loan.column("pos")).unwrap(), &["no such column", "pos.x"]);
}

#[test]
fn the_host_backend_refuses_a_cuda_stream() {
    let owner = Arc::new(());
    // SAFETY: null is the legacy default stream.
    let wrapped = unsafe { Device::host().unwrap().wrap_stream(ptr::null_mut(), owner.clone()) };
    assert_error(wrapped, &["host backend"]);
    assert_eq!(Arc::strong_count(&owner), 1);
}

#[cfg(feature = "cuda")]
mod with_cust {
    use cust::prelude::{CopyDestination, DeviceBuffer, DevicePointer, Module, StreamFlags};

    use super::*;

    /// Also makes the context current on this thread, which cust needs.
    fn open() -> (cust::context::Context, Device, Arc<cust::stream::Stream>, Stream) {
        let context = cust::quick_init().unwrap();
        let device = Device::cuda(0).unwrap();
        let theirs = Arc::new(cust::stream::Stream::new(StreamFlags::DEFAULT, None).unwrap());
        // SAFETY: the clone keeps the stream alive.
        let ours = unsafe { device.wrap_stream(theirs.as_inner().cast(), theirs.clone()).unwrap() };
        (context, device, theirs, ours)
    }

    #[test]
    fn stalled_a_launch_on_lent_columns_comes_between_our_uses() {
        let (_context, device, theirs, ours) = open();
        let module = Module::from_ptx(include_str!("../../examples/saxpy.ptx"), &[]).unwrap();
        let saxpy = module.get_function("saxpy").unwrap();
        let gate = Gate::new(&device);
        let launch = |pairs: &mut DeviceArray<(f32, f32)>| {
            let lent = pairs.on_mut(&ours).lend_mut(|loan| {
                assert_eq!(loan.stream(), theirs.as_inner().cast());
                let [x, y] = [0, 1].map(|leaf| DevicePointer::<f32>::from_raw(loan.columns()[leaf] as u64));
                // SAFETY: the kernel touches two rows, on the loan's stream.
                unsafe { cust::launch!(saxpy<<<1, 32, 0, theirs>>>(x, y, 3.0f32, 2u32)) }
            });
            lent.unwrap().unwrap();
        };
        let mut pairs = upload(&device, &[(0.0, 0.0); 2]);
        let reader = device.new_stream().unwrap();
        let mut copy = upload(&reader, &[(0.0, 0.0); 2]);
        launch(&mut pairs);

        gate.stall(&device);
        pairs.copy_from(&[(1.0, 10.0), (2.0, 20.0)]).unwrap();
        launch(&mut pairs);
        copy.copy_from_array(&pairs).unwrap();
        gate.open_later();
        assert_eq!(copy.to_vec().unwrap(), [(1.0, 13.0), (2.0, 26.0)]);
    }

    #[test]
    fn an_array_works_on_its_buffers_and_releases_them_and_the_stream() {
        let (_context, device, theirs, ours) = open();
        let ids = DeviceBuffer::from_slice(&[1u16, 2]);
        let masses = DeviceBuffer::from_slice(&[0.5f64, 1.5]);
        let buffers = Arc::new((ids.unwrap(), masses.unwrap()));
        let columns = [
            (buffers.0.as_device_ptr().as_mut_ptr().cast(), 4),
            (buffers.1.as_device_ptr().as_mut_ptr().cast(), 16),
        ];
        // SAFETY: the clone keeps the buffers alive, and cust reads them only after the array has gone.
        let array = unsafe { DeviceArray::from_raw_columns(&ours, &[2], &columns, buffers.clone()) };
        let mut array: DeviceArray<(u16, f64)> = array.unwrap();
        assert_eq!(array.to_vec().unwrap(), [(1, 0.5), (2, 1.5)]);
        array.set(1, &(7, 9.0)).unwrap();
        drop((array, ours));
        device.synchronize().unwrap();

        let mut masses = [0.0; 2];
        buffers.1.copy_to(&mut masses[..]).unwrap();
        assert_eq!((masses, Arc::strong_count(&buffers), Arc::strong_count(&theirs)), ([0.5, 9.0], 1, 1));
    }
}

#[cfg(feature = "cuda")]
mod with_cudarc {
    use cudarc::driver::{CudaContext, CudaStream, DevicePtrMut, result};

    use super::*;

    fn wrap(device: &Device, stream: &Arc<CudaStream>) -> Result<Stream> {
        // SAFETY: the clone keeps the stream alive.
        unsafe { device.wrap_stream(stream.cu_stream().cast(), stream.clone()) }
    }

    #[test]
    fn stalled_an_array_over_a_slice_waits_for_what_the_stream_holds() {
        let device = Device::cuda(0).unwrap();
        let context = CudaContext::new(0).unwrap();
        let theirs = context.new_stream().unwrap();
        let gate = Gate::new(&device);
        let ours = wrap(&device, &theirs).unwrap();
        let mut copy = upload(&device, &[0u32; 2]);
        let source = theirs.clone_htod(&[4u32, 5]).unwrap();
        let mut slice = theirs.alloc_zeros(2).unwrap();
        theirs.synchronize().unwrap();

        gate.stall(&ours);
        theirs.memcpy_dtod(&source, &mut slice).unwrap();
        let columns = [(slice.device_ptr_mut(&theirs).0 as *mut c_void, 8)];
        // SAFETY: the array takes the slice, whose last write is on the stream.
        let array = unsafe { DeviceArray::<u32>::from_raw_columns(&ours, &[2], &columns, slice).unwrap() };
        copy.copy_from_array(&array).unwrap();
        gate.open_later();
        drop(array);
        assert_eq!(copy.to_vec().unwrap(), [4, 5]);
    }

    #[test]
    fn a_lent_column_is_read_on_its_default_stream_and_on_another() {
        let device = Device::cuda(0).unwrap();
        let context = CudaContext::new(0).unwrap();
        for theirs in [context.default_stream(), context.new_stream().unwrap()] {
            let array = upload(&wrap(&device, &theirs).unwrap(), &particles(5));
            let mut ids = [0u32; 3];
            let lent = array.view(2..).unwrap().lend(|loan| {
                let column = loan.column("id").unwrap() as u64;
                // SAFETY: the column has three rows, and `ids` outlives the wait below.
                unsafe { result::memcpy_dtoh_async(&mut ids, column, theirs.cu_stream()) }
            });
            lent.unwrap().unwrap();
            theirs.synchronize().unwrap();
            assert_eq!(ids, [2, 3, 4]);
        }
    }

    #[test]
    fn the_per_thread_stream_and_another_contexts_stream_are_refused() {
        let device = Device::cuda(0).unwrap();
        let context = CudaContext::new(0).unwrap();
        assert_error(wrap(&device, &context.per_thread_stream()), &["per-thread"]);
        let other = CudaContext::new_non_primary(0, 0).unwrap().new_stream().unwrap();
        assert_error(wrap(&device, &other), &["the stream's context"]);
        assert_eq!(Arc::strong_count(&other), 1);
    }
}
