//! What arrives.

use std::sync::Barrier;

use device_elt::mpi::Ranks;
use device_elt::{DeviceArray, DeviceElt, RowIndex};
use mpi::topology::Color;
use mpi::traits::{Communicator, Destination, Source};

use crate::support::*;
use crate::{Job, RANKS, Test, particles_of};

pub const TESTS: &[Test] = tests![
    a_sent_array_arrives_whatever_its_length,
    a_sent_array_keeps_its_shape,
    views_and_fields_travel_and_spare_their_neighbours,
    types_of_one_layout_need_not_have_one_name,
    enums_and_wide_records_travel,
    a_broadcast_replaces_the_other_ranks_arrays,
    all_gather_joins_arrays_of_different_lengths,
    all_gather_joins_along_the_first_axis,
    migrate_orders_rows_by_source_rank_and_then_row,
    migrate_takes_any_index_type_and_empty_ranks,
    types_without_bytes_keep_their_counts,
    part_of_the_ranks_or_one_alone_can_work_together,
    the_programs_own_messages_are_left_alone,
    large_a_column_past_mpis_32_bit_count_arrives,
    stalled_a_send_waits_for_work_on_another_stream,
    a_rank_short_of_staging_still_takes_part,
];

/// Several pieces, of which the last is not full.
const MANY: usize = 70_001;

fn a_sent_array_arrives_whatever_its_length(job: &Job) {
    // The last has pieces that fill a staging buffer.
    for len in [0, 1, 63, 64, MANY, 1_300_003] {
        if job.is_sender() {
            job.ranks.send(&job.particles(len), job.partner() as i32).unwrap();
        } else {
            let got = job.ranks.receive::<Particle>(job.device, job.partner() as i32).unwrap();
            assert_rows(&got.to_vec().unwrap(), &particles_of(job.partner(), len), "the array");
        }
    }
}

fn a_sent_array_keeps_its_shape(job: &Job) {
    let stream = job.device.new_stream().unwrap();
    for shape in [&[][..], &[2, 3, 4], &[5, 0], &[1; 16]] {
        // From the higher rank to the lower, which is not its neighbour.
        if job.rank == 3 {
            job.ranks.send(&job.particles(shape.iter().product()).reshape(shape).unwrap(), 0).unwrap();
        } else if job.rank == 0 {
            let got = job.ranks.receive::<Particle>(&stream, 3).unwrap();
            assert_eq!((got.shape(), got.stream()), (shape, &stream));
            assert_eq!(got.to_vec().unwrap(), particles_of(3, got.len()));
        }
    }
}

fn views_and_fields_travel_and_spare_their_neighbours(job: &Job) {
    let mut own = job.particles(100);
    let partner = job.partner() as i32;
    if job.is_sender() {
        return job.ranks.send(&own.view(7..20).unwrap().fields().pos, partner).unwrap();
    }
    job.ranks.receive_into(&mut own.view_mut(50..63).unwrap().fields_mut().pos, partner).unwrap();
    let mut expected = particles_of(job.rank, 100);
    for (to, from) in expected[50..63].iter_mut().zip(&particles_of(job.partner(), 100)[7..]) {
        to.pos = from.pos;
    }
    assert_rows(&own.to_vec().unwrap(), &expected, "the array");
}

fn types_of_one_layout_need_not_have_one_name(job: &Job) {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Point {
        x: f32,
        y: f32,
        z: f32,
    }
    let partner = job.partner() as i32;
    if job.is_sender() {
        job.ranks.send(&upload(job.device, &[Vec3 { x: 1.0, y: 2.0, z: 3.0 }]), partner).unwrap();
    } else {
        let got = job.ranks.receive::<Point>(job.device, partner).unwrap();
        assert_eq!(got.to_vec().unwrap(), [Point { x: 1.0, y: 2.0, z: 3.0 }]);
    }
}

fn enums_and_wide_records_travel(job: &Job) {
    type Wide = (Option<char>, Result<u8, i64>, [u128; 600]);
    let record = |n: usize| -> Wide {
        let result = if n.is_multiple_of(3) { Ok(n as u8) } else { Err(-(n as i64)) };
        (n.is_multiple_of(2).then_some('ß'), result, std::array::from_fn(|k| ((n as u128) << 70) + k as u128))
    };
    let own: Vec<_> = (job.rank * 70..(job.rank + 1) * 70).map(record).collect();
    let all = job.ranks.all_gather(&upload(job.device, &own)).unwrap();
    assert_rows(&all.to_vec().unwrap(), &Vec::from_iter((0..RANKS * 70).map(record)), "all rows");
}

fn a_broadcast_replaces_the_other_ranks_arrays(job: &Job) {
    for (root, shape) in [(0, [MANY, 2]), (2, [3, 5]), (3, [0, 4])] {
        let len = shape[0] * shape[1];
        let mut array = if job.rank == root {
            job.particles(len).reshape(&shape).unwrap()
        } else {
            job.particles(job.rank)
        };
        job.ranks.broadcast(&mut array, root as i32).unwrap();
        assert_eq!(array.shape(), shape);
        assert_rows(&array.to_vec().unwrap(), &particles_of(root, len), "the root's rows");
    }
}

fn check_all_gather(job: &Job, lens: [usize; RANKS]) {
    let all = job.ranks.all_gather(&job.particles(lens[job.rank])).unwrap();
    let expected: Vec<_> = (0..RANKS).flat_map(|rank| particles_of(rank, lens[rank])).collect();
    assert_rows(&all.to_vec().unwrap(), &expected, "all rows");
}

fn all_gather_joins_arrays_of_different_lengths(job: &Job) {
    check_all_gather(job, [MANY, 0, 5, 2 * MANY]);
    check_all_gather(job, [0; RANKS]);
}

fn all_gather_joins_along_the_first_axis(job: &Job) {
    let rows = upload(job.device, &vec![job.rank as u8; job.rank * 2]).reshape(&[job.rank, 2]).unwrap();
    let all = job.ranks.all_gather(&rows).unwrap();
    assert_eq!(all.shape(), [6, 2]);
    assert_eq!(all.to_vec().unwrap(), [1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3]);

    let all = job.ranks.all_gather(&upload(job.device, &[job.rank]).reshape(&[]).unwrap()).unwrap();
    assert_eq!((all.shape(), all.to_vec().unwrap()), (&[4][..], vec![0, 1, 2, 3]));
}

/// `destination` is given the rank and the row.
fn check_migrate<I: RowIndex + From<u16>>(
    job: &Job,
    lens: [usize; RANKS],
    destination: impl Fn(usize, usize) -> usize,
) {
    let own = job.particles(lens[job.rank]);
    let destinations: Vec<_> = (0..own.len()).map(|row| I::from(destination(job.rank, row) as u16)).collect();
    let arrived = job.ranks.migrate(&own, &upload(job.device, &destinations)).unwrap();

    let mut expected = Vec::new();
    for (rank, &len) in lens.iter().enumerate() {
        let rows = particles_of(rank, len).into_iter().enumerate();
        expected.extend(rows.filter(|&(row, _)| destination(rank, row) == job.rank).map(|(_, row)| row));
    }
    assert_rows(&arrived.to_vec().unwrap(), &expected, "the arrivals");
    assert_rows(&own.to_vec().unwrap(), &particles_of(job.rank, own.len()), "the source");
}

fn migrate_orders_rows_by_source_rank_and_then_row(job: &Job) {
    // Rank 0 gets the most, so that the two directions of a round have different numbers of pieces.
    let scattered = |rank: usize, row: usize| (((row + rank) * 2_654_435_761) >> 13) % 7 % 5 % RANKS;
    check_migrate::<u32>(job, [MANY, 4097, 2 * MANY, 1], scattered);
}

fn migrate_takes_any_index_type_and_empty_ranks(job: &Job) {
    check_migrate::<u64>(job, [0, 100, 0, 33], |_, _| 2);
    check_migrate::<usize>(job, [9; RANKS], |rank, _| rank);
    check_migrate::<u32>(job, [0; RANKS], |_, _| 0);
}

fn types_without_bytes_keep_their_counts(job: &Job) {
    let units = upload(job.device, &[(); 3]);
    assert_eq!(job.ranks.all_gather(&units).unwrap().len(), 12);
    let arrived = job.ranks.migrate(&units, &upload(job.device, &[1u32, 3, 1])).unwrap();
    assert_eq!(arrived.len(), [0, 8, 0, 4][job.rank]);

    let mut countless = DeviceArray::<()>::zeroed(job.device, job.rank << 60).unwrap();
    job.ranks.broadcast(&mut countless, 1).unwrap();
    assert_eq!(countless.len(), 1 << 60);
}

fn part_of_the_ranks_or_one_alone_can_work_together(job: &Job) {
    let part = job.world.split_by_color(Color::with_value(i32::from(job.rank > 0))).unwrap();
    let ranks = Ranks::new(job.universe, &part).unwrap();
    drop(part);
    assert_eq!((ranks.rank(), ranks.size()), [(0, 1), (0, 3), (1, 3), (2, 3)][job.rank]);

    let own = upload(job.device, &[(job.rank, ranks.size() as u32 - 1), (job.rank + 10, 0)]);
    let arrived = ranks.migrate(&own, &own.fields().1).unwrap();
    let expected: [&[usize]; RANKS] = [&[0, 10], &[11, 12, 13], &[], &[1, 2, 3]];
    assert_eq!(arrived.fields().0.to_vec().unwrap(), expected[job.rank]);
}

fn the_programs_own_messages_are_left_alone(job: &Job) {
    let partner = job.world.process_at_rank(job.partner() as i32);
    mpi::request::scope(|scope| {
        let sending = partner.immediate_send(scope, &77u64);
        check_all_gather(job, [3; RANKS]);
        assert_eq!(partner.receive::<u64>().0, 77);
        sending.wait();
    });
}

fn large_a_column_past_mpis_32_bit_count_arrives(job: &Job) {
    const LEN: usize = (1 << 31) + 1001;
    let marks = [(0, 1), ((1 << 31) - 1, 2), (1 << 31, 3), (LEN - 1, 4)];
    if job.rank == 0 {
        let mut bytes = DeviceArray::filled(job.device, LEN, &9u8).unwrap();
        marks.iter().for_each(|(row, mark)| bytes.set(*row, mark).unwrap());
        job.ranks.send(&bytes, 1).unwrap();
    } else if job.rank == 1 {
        let got = job.ranks.receive::<u8>(job.device, 0).unwrap();
        assert_eq!((got.len(), marks.map(|(row, _)| (row, got.get(row).unwrap()))), (LEN, marks));
        assert!((1..LEN).step_by(1 << 20).all(|row| got.get(row).unwrap() == 9));
    }
}

fn stalled_a_send_waits_for_work_on_another_stream(job: &Job) {
    let partner = job.partner() as i32;
    if !job.is_sender() {
        return assert_eq!(job.ranks.receive::<u32>(job.device, partner).unwrap().to_vec().unwrap(), [5, 6]);
    }
    let slow = job.device.new_stream().unwrap();
    let gate = Gate::new(job.device);
    let mut array = upload(job.device, &[1u32, 2]);
    gate.stall(&slow);
    array.on_mut(&slow).copy_from(&[5, 6]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| gate.open_later());
        job.ranks.send(&array, partner).unwrap();
    });
}

fn a_rank_short_of_staging_still_takes_part(job: &Job) {
    /// All of the large buffers but the two that are kept spare.
    const HELD: usize = 29;
    static MEETING: Barrier = Barrier::new(HELD + 1);
    /// Its upload holds a buffer from the first meeting to the second. It is too wide for a small one.
    #[derive(DeviceElt)]
    struct Slow(#[device_elt(stored_as = u8)] Waits, [u128; 600]);
    #[derive(Clone)]
    struct Waits;
    impl From<Waits> for u8 {
        fn from(_: Waits) -> Self {
            (0..2).for_each(|_| _ = MEETING.wait());
            0
        }
    }
    impl From<u8> for Waits {
        fn from(_: u8) -> Self {
            Self
        }
    }

    if job.rank != 1 {
        return check_all_gather(job, [MANY; RANKS]);
    }
    let device = job.device;
    device.trim().unwrap();
    std::thread::scope(|scope| {
        (0..HELD).for_each(|_| _ = scope.spawn(|| upload(device, &[Slow(Waits, [0; _])])));
        MEETING.wait();
        assert_eq!(device.memory_stats().staging_bytes, HELD * (4 << 20));
        check_all_gather(job, [MANY; RANKS]);
        MEETING.wait();
    });
}
