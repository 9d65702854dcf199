//! Every rank concerned gets an error. That none hangs or is left with a stray message shows in
//! the next test, which uses the same `Ranks`.

use std::time::Duration;

use device_elt::mpi::Ranks;
use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, DeviceElt};
use mpi::topology::SimpleCommunicator;
use mpi::traits::CommunicatorCollectives;

use crate::support::*;
use crate::{Job, Test, particles_of};

pub const TESTS: &[Test] = tests![
    different_layouts_fail_at_both_ends,
    one_ranks_other_layout_fails_every_collective_everywhere,
    variants_in_another_order_are_another_layout,
    a_rank_out_of_range_or_oneself_is_refused,
    another_thread_is_refused,
    a_bad_or_disputed_root_fails_everywhere,
    calls_that_do_not_match_fail_everywhere,
    bad_destinations_on_one_rank_fail_everywhere,
    shapes_that_do_not_fit_fail_everywhere,
    one_rank_without_memory_fails_everywhere,
    an_invalid_value_arrives_as_an_error_on_reading,
    // The last, since a fault takes a GPU's whole context.
    after_a_fault_midway_every_rank_returns_an_error,
];

fn different_layouts_fail_at_both_ends(job: &Job) {
    let partner = job.partner() as i32;
    let sent = upload(job.device, &[(1u8, 2.0f32)]);
    let check = |receive: &dyn Fn() -> device_elt::Result<()>, part: &str| {
        let result = if job.is_sender() { job.ranks.send(&sent, partner) } else { receive() };
        assert_error(result, &["layouts differ", part]);
    };
    check(&|| job.ranks.receive::<(u8, u32)>(job.device, partner).map(drop), "\"1\" of f32, where rank");
    check(&|| job.ranks.receive::<(u8, f32, u8)>(job.device, partner).map(drop), "has nothing more");
    check(&|| job.ranks.receive::<(u8, (f32,))>(job.device, partner).map(drop), "column \"1.0\"");
}

fn collectives_fail<T: DeviceElt>(job: &Job, parts: &[&str]) {
    let mut array = DeviceArray::<T>::zeroed(job.device, 2).unwrap();
    assert_error(job.ranks.all_gather(&array), parts);
    assert_error(job.ranks.migrate(&array, &upload(job.device, &[0u32, 1])), parts);
    assert_error(job.ranks.broadcast(&mut array, 1), parts);
}

fn one_ranks_other_layout_fails_every_collective_everywhere(job: &Job) {
    let parts = ["rank 0 has column \"\" of i64", "rank 2 has column \"\" of f64"];
    if job.rank == 2 { collectives_fail::<f64>(job, &parts) } else { collectives_fail::<i64>(job, &parts) }
}

fn variants_in_another_order_are_another_layout(job: &Job) {
    #[derive(DeviceElt)]
    enum Spin {
        Up,
        Down,
    }
    #[derive(DeviceElt)]
    enum Flipped {
        Down,
        Up,
    }
    let check = if job.rank == 0 { collectives_fail::<[Spin; 2]> } else { collectives_fail::<[Flipped; 2]> };
    check(job, &["Up | Down", "Down | Up"]);
}

fn a_rank_out_of_range_or_oneself_is_refused(job: &Job) {
    let mut array = job.particles(1);
    for (rank, part) in
        [(4, "rank 4 is out of range for 4"), (-1, "rank -1 is out"), (job.rank as i32, "itself")]
    {
        assert_error(job.ranks.send(&array, rank), &[part]);
        assert_error(job.ranks.receive::<Particle>(job.device, rank), &[part]);
        assert_error(job.ranks.receive_into(&mut array, rank), &[part]);
    }
}

fn another_thread_is_refused(job: &Job) {
    let universe = job.universe;
    let world = SimpleCommunicator::world;
    let result =
        std::thread::scope(|scope| scope.spawn(|| Ranks::new(universe, &world()).map(drop)).join().unwrap());
    assert_error(result, &["only the thread that started MPI"]);
}

fn a_bad_or_disputed_root_fails_everywhere(job: &Job) {
    let mut array = job.particles(3);
    assert_error(job.ranks.broadcast(&mut array, [0, 0, 9, 0][job.rank]), &["rank 9 is out of range"]);
    assert_error(
        job.ranks.broadcast(&mut array, [1, 1, 1, 3][job.rank]),
        &["rank 0 called broadcast from rank 1", "rank 3 called broadcast from rank 3"],
    );
    assert_eq!(array.to_vec().unwrap(), particles_of(job.rank, 3));
}

fn calls_that_do_not_match_fail_everywhere(job: &Job) {
    let array = upload(job.device, &[0u32]);
    let partner = job.partner() as i32;
    assert_error(job.ranks.send(&array, partner), &["called send, but", "do not match"]);
    assert_error(job.ranks.receive::<u32>(job.device, partner), &["called receive, but"]);
    let result = if job.rank == 1 { job.ranks.migrate(&array, &array) } else { job.ranks.all_gather(&array) };
    assert_error(result, &["rank 0 called all_gather, but rank 1 called migrate"]);
}

fn bad_destinations_on_one_rank_fail_everywhere(job: &Job) {
    let array = job.particles(2);
    let good = upload(job.device, &[0u64, 1]);
    let check = |bad: DeviceArray<u64>, cause: &str| {
        let result = job.ranks.migrate(&array, if job.rank == 2 { &bad } else { &good });
        assert_error(result, &[cause, if job.rank == 2 { cause } else { "rank 2 failed" }]);
    };
    check(upload(job.device, &[0, 4]), "destination 4 is out of range for 4 ranks");
    check(upload(job.device, &[1 << 32, 0]), "destination 4294967296 is out");
    check(upload(job.device, &[0]), "shapes differ");
    check(upload(&Device::host().unwrap(), &[0, 1]), "another device");
}

fn shapes_that_do_not_fit_fail_everywhere(job: &Job) {
    let grid = job.particles(6).reshape(if job.rank == 3 { &[3, 2] } else { &[2, 3] }).unwrap();
    assert_error(job.ranks.all_gather(&grid), &["shapes differ"]);
    let countless = DeviceArray::<()>::zeroed(job.device, 1 << 63).unwrap();
    assert_error(job.ranks.all_gather(&countless), &["overflows"]);

    let mut array = job.particles(if job.is_sender() { 5 } else { 4 });
    let partner = job.partner() as i32;
    let result = if job.is_sender() {
        job.ranks.send(&array, partner)
    } else {
        job.ranks.receive_into(&mut array, partner)
    };
    assert_error(result, &["4 rows were expected, but there are 5"]);
    assert_eq!(array.to_vec().unwrap(), particles_of(job.rank, array.len()));
}

fn one_rank_without_memory_fails_everywhere(job: &Job) {
    let len = if job.rank == 1 { 1 } else { 50_000 };
    let mut array = job.particles(len);
    let destinations = upload(job.device, &vec![1u32; len]);
    if job.rank == 1 {
        job.device.set_memory_limit(1 << 20);
    }
    let parts = ["out of device memory"];
    assert_error(job.ranks.all_gather(&array), &parts);
    assert_error(job.ranks.migrate(&array, &destinations), &parts);
    assert_error(job.ranks.broadcast(&mut array, 0), &parts);
    match job.rank {
        0 => assert_error(job.ranks.send(&array, 1), &["rank 1 failed: out of device memory"]),
        1 => assert_error(job.ranks.receive::<Particle>(job.device, 0), &parts),
        _ => {}
    }
    job.device.set_memory_limit(usize::MAX);
    assert_rows(&array.to_vec().unwrap(), &particles_of(job.rank, len), "the array");
}

fn an_invalid_value_arrives_as_an_error_on_reading(job: &Job) {
    let partner = job.partner() as i32;
    if job.is_sender() {
        job.ranks.send(&upload(job.device, &[3u32, 0]), partner).unwrap();
    } else {
        let got = job.ranks.receive::<std::num::NonZeroU32>(job.device, partner).unwrap();
        assert_eq!(got.get(0).unwrap().get(), 3);
        assert_error(got.to_vec(), &["row 1"]);
    }
}

fn after_a_fault_midway_every_rank_returns_an_error(job: &Job) {
    let source = r#"extern "C" __global__ void fail(ArrayMut<Particle> p) { __trap(); }"#;
    let fail = job.device.kernel::<(ArrayMut<Particle>,)>("fail", source).unwrap();
    let mut array = job.particles(70_000);
    let gate = Gate::new(job.device);
    if job.rank == 2 {
        gate.stall(job.device);
        // SAFETY: a trap is defined behaviour.
        unsafe { fail.launch(1, (&mut array,)).unwrap() };
    }
    job.world.barrier();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // By then the ranks have agreed, and rank 2 waits for its first piece.
            std::thread::sleep(Duration::from_millis(500));
            gate.open();
        });
        assert_error(job.ranks.all_gather(&array), &["context is lost"]);
    });
    assert_error(job.ranks.broadcast(&mut array, 0), &["context is lost"]);
}
