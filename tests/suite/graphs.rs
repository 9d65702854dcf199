//! Graphs. Each must give what the same calls give outside one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use device_elt::fft::Fft;
use device_elt::param::{Array, ArrayMut, Texture};
use device_elt::{
    Axis, Complex, Device, DeviceArray, Error, Graph, HostArray, Kernel, Program, Result, Stream, device,
};

use crate::support::*;

const SOURCE: &str = r#"
extern "C" __global__ void mix(Array<unsigned> from, ArrayMut<unsigned> to, unsigned salt) {
    size_t i = thread_index();
    if (i < len(to)) to[i] = to[i] * 3 + from[i] + salt;
}
extern "C" __global__ void stir(ArrayMut<unsigned> values, unsigned salt) {
    size_t i = thread_index();
    if (i < len(values)) values[i] = values[i] * 5 + salt;
}"#;

type Mix = (Array<u32>, ArrayMut<u32>, u32);
type Stir = (ArrayMut<u32>, u32);

/// An array, and what it should hold.
struct Checked {
    array: DeviceArray<u32>,
    model: Vec<u32>,
}

impl Checked {
    fn new(stream: &Stream, len: u32) -> Self {
        let model = Vec::from_iter(0..len);
        Self { array: upload(stream, &model), model }
    }

    #[track_caller]
    fn check(&self) {
        assert_rows(&self.array.to_vec().unwrap(), &self.model, "the array");
    }
}

/// Two kernels whose results depend on the order of all launches.
struct Kernels {
    mix: Kernel<Mix>,
    stir: Kernel<Stir>,
}

impl Kernels {
    fn new(device: &Device) -> Self {
        let module =
            device.compile(&Program::new(SOURCE).kernel::<Mix>("mix").kernel::<Stir>("stir")).unwrap();
        Self { mix: module.kernel("mix").unwrap(), stir: module.kernel("stir").unwrap() }
    }

    fn on(&self, stream: &Stream) -> Self {
        Self { mix: self.mix.on(stream), stir: self.stir.on(stream) }
    }

    fn mix(&self, from: &Checked, to: &mut Checked, salt: u32) -> Result<()> {
        assert_eq!(from.model.len(), to.model.len());
        for (to, from) in to.model.iter_mut().zip(&from.model) {
            *to = to.wrapping_mul(3).wrapping_add(*from).wrapping_add(salt);
        }
        // SAFETY: the arrays are equally long, and each thread touches only its own row.
        unsafe { self.mix.launch(to.model.len(), (&from.array, &mut to.array, salt)) }
    }

    fn stir(&self, values: &mut Checked, salt: u32) -> Result<()> {
        values.model.iter_mut().for_each(|value| *value = value.wrapping_mul(5).wrapping_add(salt));
        // SAFETY: each thread touches only its own row.
        unsafe { self.stir.launch(values.model.len(), (&mut values.array, salt)) }
    }

    /// Three launches.
    fn step(&self, a: &mut Checked, b: &mut Checked, salt: u32) -> Result<()> {
        self.stir(a, 1)?;
        self.mix(a, b, salt)?;
        self.stir(b, 2)
    }
}

fn setup() -> (Device, Kernels, Graph, [Checked; 2]) {
    let device = device();
    let arrays = [(); 2].map(|()| Checked::new(&device, 300));
    (device.clone(), Kernels::new(&device), Graph::new(&device), arrays)
}

/// How many batches were bypassed, rebuilt, updated and reused.
fn counts(graph: &Graph) -> [u64; 4] {
    let stats = graph.stats();
    [stats.bypassed, stats.rebuilt, stats.updated, stats.reused]
}

#[test]
fn a_step_that_repeats_is_built_once_and_then_reused() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    for step in 0..10 {
        assert_eq!(graph.run(|| kernels.step(&mut a, &mut b, 7).map(|()| step)).unwrap(), step);
    }
    graph.run(|| Ok(())).unwrap();
    b.check();
    assert_eq!(counts(&graph), [1, 1, 0, 8]);
}

#[test]
fn stalled_each_queued_step_keeps_its_own_scalar() {
    let (device, kernels, mut graph, [mut a, mut b]) = setup();
    let gate = Gate::new(&device);
    gate.stall(&device);
    let stalled = device.record().unwrap();
    (0..10).for_each(|step| graph.run(|| kernels.step(&mut a, &mut b, step)).unwrap());
    assert!(!stalled.is_done().unwrap());
    assert_eq!(counts(&graph), [1, 1, 8, 0]);
    drop((graph, kernels));
    gate.open();
    b.check();
}

#[test]
fn swapped_buffers_get_a_graph_each() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    for _ in 0..10 {
        graph.run(|| kernels.step(&mut a, &mut b, 7)).unwrap();
        std::mem::swap(&mut a, &mut b);
    }
    a.check();
    assert_eq!(counts(&graph), [1, 2, 0, 7]);
}

#[test]
fn an_array_may_grow_between_steps_and_within_them() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    let grow = |checked: &mut Checked| {
        let len = checked.model.len() * 4 / 3;
        checked.model.resize(len, 9);
        checked.array.resize(len, &9)
    };
    for _ in 0..12 {
        grow(&mut a).unwrap();
        let step = || {
            kernels.stir(&mut b, 3)?;
            grow(&mut b)?;
            kernels.step(&mut a, &mut b, 7)
        };
        graph.run(step).unwrap();
    }
    b.check();
    assert!(graph.stats().updated >= 4, "{graph:?}");
}

#[test]
fn each_branch_of_a_step_keeps_its_graph() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    for step in 0..50 {
        let branching = || {
            if step % 10 == 0 {
                kernels.mix(&b, &mut a, 0)?;
            }
            kernels.step(&mut a, &mut b, 7)
        };
        graph.run(branching).unwrap();
    }
    b.check();
    assert_eq!(counts(&graph), [2, 2, 0, 46]);
}

#[test]
fn steps_that_seldom_repeat_build_few_graphs() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    // Each sequence of kernels comes twice, so no graph is ever used again.
    for step in 0..600 {
        let sequence = || {
            (0..12).try_for_each(|bit| match (step / 2) >> bit & 1 {
                0 => kernels.stir(&mut a, 1),
                _ => kernels.mix(&a, &mut b, 2),
            })
        };
        graph.run(sequence).unwrap();
    }
    b.check();
    assert!((1..50).contains(&graph.stats().rebuilt), "{graph:?}");
}

#[test]
fn a_long_run_is_queued_in_parts() {
    let (_, kernels, mut graph, [mut a, _]) = setup();
    graph.run(|| (0..1024).try_for_each(|_| kernels.stir(&mut a, 1))).unwrap();
    a.check();
    assert_eq!(counts(&graph), [1, 1, 0, 2]);
}

#[test]
fn reads_writes_and_events_in_the_middle_see_the_work_before_them() {
    let (device, kernels, mut graph, [mut a, mut b]) = setup();
    let mut pinned = HostArray::zeroed(&device, 300).unwrap();
    for step in 0..5 {
        let with_transfers = || {
            kernels.step(&mut a, &mut b, 7)?;
            assert_eq!(b.array.get(9)?, b.model[9]);
            kernels.step(&mut a, &mut b, 7)?;
            a.array.set(4, &step)?;
            a.model[4] = step;
            kernels.step(&mut a, &mut b, 7)?;
            b.array.copy_to_host(&mut pinned, ..)?;
            assert_eq!(pinned.to_vec()?, b.model);
            kernels.step(&mut a, &mut b, 7)?;
            device.record()?.wait()?;
            kernels.step(&mut a, &mut b, 7)?;
            device.synchronize()
        };
        graph.run(with_transfers).unwrap();
    }
    b.check();
    assert_eq!(counts(&graph), [1, 1, 0, 23]);
}

#[test]
fn other_streams_and_threads_are_ordered_with_held_work() {
    let (device, kernels, mut graph, [mut a, mut b]) = setup();
    let elsewhere = kernels.on(&device.new_stream().unwrap());
    for _ in 0..5 {
        let shared = || {
            kernels.step(&mut a, &mut b, 7)?;
            elsewhere.mix(&b, &mut a, 1)?;
            for other in [&kernels, &elsewhere] {
                kernels.step(&mut a, &mut b, 7)?;
                std::thread::scope(|scope| scope.spawn(|| other.mix(&b, &mut a, 2)).join().unwrap())?;
            }
            kernels.step(&mut a, &mut b, 7)
        };
        graph.run(shared).unwrap();
        elsewhere.stir(&mut b, 3).unwrap();
    }
    a.check();
    b.check();
    assert!(graph.stats().reused >= 10, "{graph:?}");
}

#[test]
fn the_work_before_an_error_or_a_panic_is_done() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    for _ in 0..3 {
        let failing = || kernels.step(&mut a, &mut b, 7).and_then(|()| b.array.get(300));
        assert_error(graph.run(failing), &["index 300"]);
        let panicking = || kernels.step(&mut a, &mut b, 7).map(|()| panic!("as planned"));
        assert!(catch_unwind(AssertUnwindSafe(|| graph.run::<()>(panicking))).is_err());
    }
    b.check();
    assert_eq!(counts(&graph), [1, 1, 0, 4]);
}

#[test]
fn an_inner_graph_leaves_its_work_to_the_outer_one() {
    let (device, kernels, mut outer, [mut a, mut b]) = setup();
    let mut inner = Graph::new(&device);
    for _ in 0..3 {
        let nested = || {
            inner.run(|| kernels.step(&mut a, &mut b, 7))?;
            kernels.stir(&mut b, 1)
        };
        outer.run(nested).unwrap();
    }
    b.check();
    assert_eq!([counts(&outer), counts(&inner)], [[1, 1, 0, 1], [0; 4]]);
}

#[test]
fn a_loan_comes_after_held_work_and_nothing_is_held_during_it() {
    let (_, kernels, mut graph, [mut a, mut b]) = setup();
    let source = r#"extern "C" __global__ void twice(size_t address) { if (thread_index() == 0) *(unsigned*)address *= 2; }"#;
    let twice = a.array.device().kernel::<(usize,)>("twice", source).unwrap();
    for _ in 0..4 {
        let lending = || {
            kernels.step(&mut a, &mut b, 7)?;
            b.model[0] = b.model[0].wrapping_mul(4);
            b.array.lend_mut(|loan| {
                // SAFETY: the pointer is lent for work on this stream.
                (0..2).try_for_each(|_| unsafe { twice.launch(1, (loan.columns()[0].expose_provenance(),)) })
            })?
        };
        graph.run(lending).unwrap();
    }
    b.check();
    assert_eq!(counts(&graph), [1, 1, 0, 2]);
}

#[test]
fn dropped_arrays_are_freed_and_their_owners_let_go() {
    let (device, kernels, mut graph, [mut a, _]) = setup();
    let before = device.memory_stats().live_bytes;
    // Less than two temporary arrays.
    device.set_memory_limit(before + 2000);
    for _ in 0..5 {
        let with_temporaries = || {
            for _ in 0..3 {
                let mut copy = Checked { array: a.array.try_clone()?, model: a.model.clone() };
                kernels.stir(&mut copy, 1)?;
                kernels.mix(&copy, &mut a, 2)?;
            }
            Ok(())
        };
        graph.run(with_temporaries).unwrap();
        assert_eq!(device.memory_stats().live_bytes, before);
    }
    a.check();

    let owner = Arc::new(());
    let column = a.array.lend_mut(|loan| loan.columns()[0]).unwrap();
    for _ in 0..3 {
        // SAFETY: `a` outlives it, and is not used meanwhile.
        let array =
            unsafe { DeviceArray::from_raw_columns(&device, &[300], &[(column, 1200)], owner.clone()) };
        let mut foreign = Checked { array: array.unwrap(), model: std::mem::take(&mut a.model) };
        let dropping = || {
            (0..2).try_for_each(|salt| kernels.stir(&mut foreign, salt))?;
            let Checked { array, model } = foreign;
            drop(array);
            Ok(model)
        };
        a.model = graph.run(dropping).unwrap();
        assert_eq!(Arc::strong_count(&owner), 1);
    }
    a.check();
    drop(a);
    device.trim().unwrap();
    assert_eq!((device.memory_stats().live_bytes, device.memory_stats().reserve_bytes), (0, 0));
}

#[test]
fn copies_and_fills_of_every_alignment_join_the_graph() {
    type Row = (u8, u16, [u32; 2], u64);
    let row = |n: usize| -> Row { (n as u8, (n * 3) as u16, [n as u32, !n as u32], (n as u64) << 33) };
    let device = device();
    let mut model = vec![row(0); 200];
    let source = Vec::from_iter((1..=200).map(row));
    let from = upload(&device, &source);
    let mut to = upload(&device, &model);
    let mut graph = Graph::new(&device);
    let mut bytes = upload(&device, &[0u8; 200]);
    let mut byte_model = [0u8; 200];
    for step in 0..40 {
        let start = step;
        let end = 2 * step + 16 + step % 3;
        let value = 0x0102_0304 + step as u32;
        let moves = || {
            to.view_mut(start..end)?.copy_from_array(&from.view(start * 2..start + end)?)?;
            to.view_mut(end..end + step + 1)?.fields_mut().1.fill(&(value as u16))?;
            to.view_mut(100 + step..)?.fields_mut().2.fill(&[value, !value])?;
            to.view_mut(160 + step..)?.fields_mut().3.fill(&(u64::from(value) * 0x1_0000_0001))?;
            bytes.view_mut(step * 4..)?.fill(&(step as u8))
        };
        graph.run(moves).unwrap();
        model[start..end].copy_from_slice(&source[start * 2..start + end]);
        model[end..end + step + 1].iter_mut().for_each(|row| row.1 = value as u16);
        model[100 + step..].iter_mut().for_each(|row| row.2 = [value, !value]);
        model[160 + step..].iter_mut().for_each(|row| row.3 = u64::from(value) * 0x1_0000_0001);
        byte_model[step * 4..].fill(step as u8);
        assert_rows(&to.to_vec().unwrap(), &model, &format!("step {step}"));
        assert_eq!(bytes.to_vec().unwrap(), byte_model);
    }
    assert_eq!(counts(&graph), [1, 1, 37, 0]);
}

#[test]
fn constants_and_textures_may_change_between_steps() {
    type Add = (Texture<u32>, ArrayMut<u32>);
    let source = r#"__constant__ unsigned factor;
    extern "C" __global__ void add(Texture<unsigned> from, ArrayMut<unsigned> to) {
        if (thread_index() == 0) to[0] += factor * from[0];
    }"#;
    let device = device();
    let module =
        device.compile(&Program::new(source).kernel::<Add>("add").constant::<u32>("factor")).unwrap();
    let add = module.kernel::<Add>("add").unwrap();
    let mut total = upload(&device, &[0u32]);
    let mut graph = Graph::new(&device);
    for step in 1..=6u32 {
        let adding = || {
            module.set_constant("factor", &step)?;
            let from = DeviceArray::from_slice(&device, &[step * 10])?;
            // SAFETY: one thread touches row 0.
            (0..2).try_for_each(|_| unsafe { add.launch(1, (&from, &mut total)) })
        };
        graph.run(adding).unwrap();
    }
    assert_eq!(total.get(0).unwrap(), (1..=6).map(|step| 20 * step * step).sum());
    assert_eq!(graph.stats().bypassed, 1);
}

#[test]
fn chains_sorts_passes_slices_and_ffts_give_what_they_give_outside() {
    const LEN: usize = 20_000;
    let device = device();
    let fft = Fft::<f32>::new(&device, &[64]).unwrap();
    let step = |values: &mut DeviceArray<u32>, salt: u32| {
        values
            .iter_mut()
            .for_each(device!(|value| *value = (*value ^ salt).wrapping_mul(2_654_435_761) >> 15))?;
        let sorted = values.sorted_by_key(values)?;
        sorted.iter().running_sum_into(values)?;
        let is_odd = values.iter().map(device!(|value| *value & 1 == 1)).collect()?;
        let odd = values.filter(&is_odd)?;
        let some = odd.slice(&[Axis::Range { start: 0, end: 128, step: 2 }])?;
        let signal = some.iter().map(device!(|value| Complex::new(*value as f32, 0.0))).collect()?;
        let spectrum = fft.forward(&signal)?;
        Ok((odd.len(), some.iter().map(device!(|value| u64::from(*value))).sum()?, spectrum.to_vec()?))
    };
    let mut inside = upload(&device, &Vec::from_iter(0..LEN as u32));
    let mut graph = Graph::new(&device);
    let mut outside = inside.try_clone().unwrap();
    for salt in 0..6 {
        let (got, expected): ((usize, u64, _), _) =
            (graph.run(|| step(&mut inside, salt)).unwrap(), step(&mut outside, salt).unwrap());
        assert_eq!(got, expected);
    }
    assert_rows(&inside.to_vec().unwrap(), &outside.to_vec().unwrap(), "the values");
    assert!(graph.stats().updated >= 3, "{graph:?}");
}

#[test]
fn a_panic_on_the_device_names_the_first_launch_and_its_lowest_row() {
    let device = device();
    let mut countdowns = upload(&device, &[6u32, 5, 4, 4, 9]);
    let mut graph = Graph::new(&device);
    let mut ticks = upload(&device, &[0u32]);
    // Later steps panic too, and at lower rows.
    for _ in 0..8 {
        let step = || {
            ticks.iter_mut().for_each(device!(|ticks| *ticks = ticks.wrapping_add(1)))?;
            countdowns.iter_mut().for_each(device!(|left| *left = left.checked_sub(1).expect("time is up")))
        };
        graph.run(step).unwrap();
    }
    assert!(matches!(device.synchronize(), Err(Error::Panic { row: Some(2), .. })));
    assert_eq!((ticks.get(0).unwrap(), graph.stats().rebuilt), (8, 1));
}
