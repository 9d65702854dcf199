//! Lists of different lengths, against vectors of vectors on the host.

use std::cmp::Reverse;

use device_elt::{DeviceArray, DeviceElt, Error, Interleaved, ListWriter, Lists, Ragged, device, device_fn};

use crate::support::*;

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Hit {
    time: u32,
    energy: i16,
    layer: Option<u8>,
}

fn noise(seed: usize) -> u32 {
    (seed as u32).wrapping_mul(0x9e37_79b1) >> 7
}

/// The lengths of some lists: none, only empty ones, alike, and with one that holds half of all items.
fn shapes() -> Vec<Vec<usize>> {
    let alike =
        |count: usize, most: u32| (0..count).map(|list| (noise(list) % most) as usize).collect::<Vec<_>>();
    let mut skewed = alike(3000, 40);
    skewed[1234] = skewed.iter().sum();
    vec![vec![], vec![0], vec![0; 70_000], vec![1], vec![0, 33, 0], alike(257, 3), alike(1000, 200), skewed]
}

fn hits(lens: &[usize]) -> Vec<Vec<Hit>> {
    let hit = |seed: usize| {
        let bits = noise(seed);
        Hit {
            time: bits % 1000,
            energy: (bits % 41) as i16 - 20,
            layer: (bits % 3 > 0).then_some(bits as u8),
        }
    };
    lens.iter()
        .enumerate()
        .map(|(list, &len)| (0..len).map(|item| hit(list * 7919 + item)).collect())
        .collect()
}

/// Calls `check` with the same lists on the host and on the device, in each shape.
fn in_each_shape(check: impl Fn(Vec<Vec<Hit>>, Ragged<Hit>)) {
    let device = device();
    for lists in shapes().iter().map(|lens| hits(lens)) {
        let ragged = Ragged::from_lists(&device, &lists).unwrap();
        check(lists, ragged);
    }
}

#[test]
fn lists_come_back_whole_and_one_by_one() {
    in_each_shape(|lists, ragged| {
        assert_eq!((ragged.len(), ragged.is_empty()), (lists.len(), lists.is_empty()));
        assert!(ragged.try_clone().unwrap().to_vecs().unwrap() == lists);
        if let Some(last) = lists.last() {
            assert_eq!(&ragged.get(lists.len() - 1).unwrap(), last);
        }
        assert_error(ragged.get(lists.len()), &["out of bounds", &lists.len().to_string()]);
        let (offsets, values) = ragged.into_parts();
        assert!(Ragged::from_parts(offsets, values).unwrap().to_vecs().unwrap() == lists);
    });
}

#[test]
fn an_upload_of_many_chunks_cuts_lists_in_the_middle() {
    let lists: Vec<Vec<u64>> = (0..3000)
        .map(|list| (0..noise(list) % 700).map(|item| (list as u64) << 32 | u64::from(item)).collect())
        .collect();
    assert!(Ragged::from_lists(&device(), &lists).unwrap().to_vecs().unwrap() == lists);
}

#[test]
fn bad_offsets_are_refused_by_row_and_given_back() {
    let device = device();
    let cases: [(&[usize], &[&str]); 5] = [
        (&[], &["row 0", "offsets", "there is none"]),
        (&[1, 3], &["row 0", "the first is 1"]),
        (&[0, 2, 1, 0, 3], &["row 2", "1 is less than the 2"]),
        (&[0, 2], &["row 1", "the last is 2, but there are 3 values"]),
        (&[0, usize::MAX], &["row 1", "there are 3 values"]),
    ];
    for (offsets, parts) in cases {
        let refused =
            Ragged::from_parts(upload(&device, offsets), upload(&device, &[7u8, 8, 9])).unwrap_err();
        assert_eq!(refused.value.0.to_vec().unwrap(), offsets);
        assert_error::<()>(Err(refused.into()), parts);
    }
}

#[test]
fn strings_are_checked_when_they_come_back() {
    let strings = ["", "naïve", "日本語", "x"];
    let mut ragged = Ragged::from_strings(&device(), &strings).unwrap();
    assert_eq!(ragged.to_strings().unwrap(), strings);
    ragged.iter_mut().for_each(device!(|bytes| bytes.reverse())).unwrap();
    assert_error(ragged.to_strings(), &["row 1", "utf-8"]);
}

#[device_fn]
fn strongest(list: &[Hit]) -> Option<i16> {
    let mut best = None;
    for hit in list {
        if hit.layer.is_some() && best.is_none_or(|best| hit.energy > best) {
            best = Some(hit.energy);
        }
    }
    best
}

#[device_fn]
fn delay(list: &mut [Hit]) {
    let mut elapsed = 0;
    for hit in list {
        elapsed += hit.time;
        hit.time = elapsed;
    }
}

#[test]
fn a_thread_reads_and_changes_its_own_list() {
    in_each_shape(|mut lists, mut ragged| {
        let found = ragged.iter().map(device!(|list| strongest(list))).collect().unwrap();
        assert!(found.to_vec().unwrap().into_iter().eq(lists.iter().map(|list| strongest(list))));
        ragged.iter_mut().for_each(device!(|list| delay(list))).unwrap();
        lists.iter_mut().for_each(|list| delay(list));
        assert!(ragged.to_vecs().unwrap() == lists);
    });
}

#[test]
fn an_index_past_a_list_panics_and_does_not_reach_the_next_one() {
    let mut ragged = Ragged::from_lists(&device(), &[vec![1, 2], vec![3], vec![4, 5]]).unwrap();
    ragged.iter_mut().for_each(device!(|list| list[1] = 0)).unwrap();
    assert_error(ragged.to_vecs(), &["the len is 1 but the index is 1", "row 1"]);
    assert_eq!(ragged.get(2).unwrap()[0], 4);
}

#[device_fn]
fn first_of(lists: &Lists<u32>, list: usize) -> u32 {
    lists.get(list).and_then(|items| items.first().copied()).unwrap_or(99) + lists[0].len() as u32
}

#[test]
fn captured_lists_are_those_that_the_host_can_build() {
    let device = device();
    let ragged = Ragged::from_lists(&device, &[vec![5u32, 6], vec![], vec![7]]).unwrap();
    let firsts = device.indices(4).map(device!(|list| first_of(&ragged, list))).collect().unwrap();
    let on_host = Lists::new(&[0, 2, 2, 3], &[5, 6, 7]);
    assert_eq!(firsts.to_vec().unwrap(), [0, 1, 2, 3].map(|list| first_of(&on_host, list)));
    assert_error(device.indices(4).map(device!(|list| ragged[list].len())).sum(), &["3 lists", "index is 3"]);
}

#[test]
fn lists_are_built_end_to_end_and_interleaved() {
    let device = device();
    let mut interleaved = Interleaved::new(&device).unwrap();
    // The interleaved lists grow, shrink and change their number.
    for lens in shapes().into_iter().filter(|lens| lens.iter().all(|&len| len < 1000)).rev().cycle().take(9) {
        let expected: Vec<Vec<_>> = lens
            .iter()
            .enumerate()
            .map(|(row, &len)| (0..len).map(|item| (row as u32, item as u8)).collect())
            .collect();
        let lens = upload(&device, &lens);
        let write = device!(|(row, &len): (usize, &usize), list: &mut ListWriter<(u32, u8)>| {
            for item in 0..len {
                list.push((row as u32, item as u8));
            }
        });
        assert!(lens.iter().enumerate().collect_lists(write).unwrap().to_vecs().unwrap() == expected);
        lens.iter().enumerate().collect_lists_into(&mut interleaved, write).unwrap();
        assert!(interleaved.to_ragged().unwrap().to_vecs().unwrap() == expected);

        interleaved.iter_mut().for_each(device!(|list| list.reverse())).unwrap();
        let firsts = interleaved.iter().map(device!(|list| list.first().copied())).collect().unwrap();
        assert!(firsts.to_vec().unwrap().into_iter().eq(expected.iter().map(|list| list.last().copied())));
    }
}

#[test]
fn a_chain_that_builds_lists_may_not_write_and_may_panic() {
    let device = device();
    let mut numbers = upload(&device, &[1u32, 0]);
    let changing = numbers.iter_mut().collect_lists(device!(|number, list| list.push(*number)));
    assert_error(changing, &["may run twice"]);
    let inverse = device!(|number: &u32, list: &mut ListWriter<u32>| list.push(1 / number));
    assert_error(numbers.iter().collect_lists(inverse), &["divide by zero", "row 1"]);
    let mut interleaved = Interleaved::new(&device).unwrap();
    assert_error(numbers.iter().collect_lists_into(&mut interleaved, inverse), &["divide by zero"]);
    assert!(interleaved.is_empty());
}

#[test]
fn gather_and_filter_take_whole_lists() {
    in_each_shape(|lists, ragged| {
        let device = ragged.stream().device();
        let count = lists.len();
        let indices: Vec<_> = (0..count.min(500) * 2).map(|pick| noise(pick) % count as u32).collect();
        let gathered = ragged.gather(&upload(&device, &indices)).unwrap().to_vecs().unwrap();
        assert!(gathered.iter().eq(indices.iter().map(|&index| &lists[index as usize])));
        let mask: Vec<_> = (0..count).map(|list| list % 3 == 1).collect();
        let kept = ragged.filter(&upload(&device, &mask)).unwrap().to_vecs().unwrap();
        assert!(kept.iter().eq(lists.iter().skip(1).step_by(3)));
        assert_error(ragged.gather(&upload(&device, &[count])), &["out of bounds"]);
        assert!(ragged.filter(&upload(&device, &vec![true; count + 1])).is_err());
    });
}

#[test]
fn each_list_is_sorted_stably() {
    in_each_shape(|mut lists, mut ragged| {
        let times = ragged.values().fields().time.try_clone().unwrap();
        let mut times = Ragged::from_parts(ragged.offsets().try_clone().unwrap(), times).unwrap();
        ragged.sort_lists_by_key(device!(|hit| hit.energy)).unwrap();
        lists.iter_mut().for_each(|list| list.sort_by_key(|hit| hit.energy));
        assert!(ragged.to_vecs().unwrap() == lists);

        times.sort_lists().unwrap();
        let mut expected: Vec<Vec<_>> =
            lists.iter().map(|list| list.iter().map(|hit| hit.time).collect()).collect();
        expected.iter_mut().for_each(|list| list.sort_unstable());
        assert!(times.to_vecs().unwrap() == expected);
    });
}

/// Lists of up to 256 items have a sort of their own, whose blocks take about 2,000 items.
#[test]
fn lists_are_sorted_by_every_kind_of_key_on_both_sides_of_256_items() {
    let device = device();
    let far_apart = [vec![0; 5000], vec![256; 9], vec![0; 5000], vec![1; 3000], vec![0; 5000]].concat();
    for lens in [vec![256; 16], [255, 256, 1, 0, 2].repeat(20), vec![3, 257, 0, 256], far_apart] {
        let mut lists = hits(&lens);
        let mut ragged = Ragged::from_lists(&device, &lists).unwrap();
        ragged.sort_lists_by_key(device!(|hit| f64::from(hit.energy) * -0.5)).unwrap();
        lists.iter_mut().for_each(|list| list.sort_by_key(|hit| Reverse(hit.energy)));
        assert!(ragged.to_vecs().unwrap() == lists);

        ragged
            .sort_lists_by_key(device!(|hit| (Reverse(hit.time % 3), i128::from(hit.energy / 4) << 62)))
            .unwrap();
        lists.iter_mut().for_each(|list| list.sort_by_key(|hit| (Reverse(hit.time % 3), hit.energy / 4)));
        assert!(ragged.to_vecs().unwrap() == lists);

        let wide = |hit: &Hit| (u64::from(hit.time % 5), hit.energy);
        let mut lists: Vec<Vec<_>> = lists.iter().map(|list| list.iter().map(wide).collect()).collect();
        let mut ragged = Ragged::from_lists(&device, &lists).unwrap();
        ragged.sort_lists().unwrap();
        lists.iter_mut().for_each(|list| list.sort());
        assert!(ragged.to_vecs().unwrap() == lists);
    }
}

/// A warp searches 32 lists in a round, so it takes a further round at each power of 32.
#[test]
fn short_lists_are_sorted_whatever_their_count() {
    let device = device();
    for count in [1, 31, 32, 33, 1023, 1024, 1025, 32 * 1024] {
        for period in [1, 2, 7] {
            let list = |list: u32| Vec::from_iter((0..=list % period).rev().map(|item| item + list % 5));
            let mut lists = Vec::from_iter((0..count).map(list));
            let mut ragged = Ragged::from_lists(&device, &lists).unwrap();
            ragged.sort_lists().unwrap();
            lists.iter_mut().for_each(|list| list.sort());
            assert!(ragged.to_vecs().unwrap() == lists, "{count} lists of up to {period}");
        }
    }
}

#[test]
fn a_key_that_panics_leaves_the_lists_as_they_were() {
    let mut ragged = Ragged::from_lists(&device(), &[vec![1u32, 2, 0], vec![5, 10]]).unwrap();
    assert_error(ragged.sort_lists_by_key(device!(|item| 10 / item)), &["divide by zero", "row 2"]);
    assert_eq!(ragged.to_vecs().unwrap(), [vec![1, 2, 0], vec![5, 10]]);
}

/// Composes two maps `x -> a * x + b`, which is associative but does not commute.
#[device_fn]
fn compose(first: (u32, u32), then: (u32, u32)) -> (u32, u32) {
    (first.0.wrapping_mul(then.0), first.1.wrapping_mul(then.0).wrapping_add(then.1))
}

fn affine(row: usize) -> (u32, u32) {
    (noise(row) | 1, row as u32)
}

fn composed<'a>(maps: impl IntoIterator<Item = &'a (u32, u32)>) -> (u32, u32) {
    maps.into_iter().copied().fold((1, 0), compose)
}

#[test]
fn each_list_is_reduced_in_order() {
    let device = device();
    for lens in shapes().into_iter().chain([vec![400_003], vec![5; 100_000]]) {
        let lists: Vec<Vec<_>> =
            lens.iter().enumerate().map(|(list, &len)| (list..list + len).map(affine).collect()).collect();
        let ragged = Ragged::from_lists(&device, &lists).unwrap();
        let totals = ragged.reduce_lists((1, 0), device!(|a, b| compose(a, b))).unwrap();
        assert!(totals.to_vec().unwrap().into_iter().eq(lists.iter().map(composed)));

        let ones = DeviceArray::filled(&device, ragged.values().len(), &1usize).unwrap();
        let ones = Ragged::from_parts(ragged.into_parts().0, ones).unwrap();
        assert!(ones.sum_lists().unwrap().to_vec().unwrap() == lens);
    }
}

#[test]
fn bins_keep_their_rows_in_order_and_are_reduced_and_counted() {
    let device = device();
    for (len, bins) in
        [(0, 0), (0, 3), (1, 1), (33, 100), (4097, 2), (70_001, 16), (70_001, 9000), (5000, 300_000)]
    {
        let rows: Vec<_> = (0..len).map(affine).collect();
        let keys: Vec<_> = (0..len).map(|row| noise(row) % bins as u32).collect();
        let mut expected = vec![Vec::new(); bins];
        keys.iter().zip(&rows).for_each(|(&key, &row)| expected[key as usize].push(row));

        let (rows, keys) = (upload(&device, &rows), upload(&device, &keys));
        assert!(rows.binned(&keys, bins).unwrap().to_vecs().unwrap() == expected);
        let totals = rows.reduce_by_bin(&keys, bins, (1, 0), device!(|a, b| compose(a, b))).unwrap();
        assert!(totals.to_vec().unwrap().into_iter().eq(expected.iter().map(composed)));

        let mut counts = keys.iter().histogram(bins).unwrap();
        assert!(counts.to_vec().unwrap().into_iter().eq(expected.iter().map(Vec::len)));
        keys.iter().filter(device!(|key| **key % 2 == 0)).add_to_histogram(&mut counts).unwrap();
        let twice_if_even = expected.iter().enumerate().map(|(bin, rows)| rows.len() * (2 - bin % 2));
        assert!(counts.to_vec().unwrap().into_iter().eq(twice_if_even));
    }
}

#[test]
fn sparse_keys_are_grouped_and_reduced() {
    let device = device();
    for (len, distinct) in [(0, 1), (1, 1), (5000, 1), (70_001, 50), (70_001, 1 << 20)] {
        let rows: Vec<_> = (0..len).map(affine).collect();
        let keys: Vec<_> =
            (0..len).map(|row| (i64::from(noise(row) % distinct) - 7) * 1_000_000_007).collect();
        let mut expected = std::collections::BTreeMap::<_, Vec<_>>::new();
        keys.iter().zip(&rows).for_each(|(&key, &row)| expected.entry(key).or_default().push(row));

        let (rows, keys) = (upload(&device, &rows), upload(&device, &keys));
        let (found, lists) = rows.grouped(&keys).unwrap();
        assert!(found.to_vec().unwrap().iter().zip(&lists.to_vecs().unwrap()).eq(&expected));
        let (found, totals) = rows.reduce_by_key(&keys, (1, 0), device!(|a, b| compose(a, b))).unwrap();
        assert!(found.to_vec().unwrap().iter().eq(expected.keys()));
        assert!(totals.to_vec().unwrap().into_iter().eq(expected.values().map(composed)));
    }
}

/// So many keys are first looked at in stretches of 1,024, to skip those within one run.
#[test]
fn millions_of_keys_are_grouped_wherever_their_runs_end() {
    let device = device();
    let len = (1 << 22) + 1025;
    let at_edges_of_stretches = vec![1, 1023, 1024, 1025, 2048, 70_000, len - 1025, len - 2, len - 1];
    let in_every_stretch = Vec::from_iter((700..len).step_by(700));
    for inner_offsets in [vec![], at_edges_of_stretches, in_every_stretch] {
        let starts = upload(&device, &inner_offsets);
        let key = device!(|row: usize| starts.partition_point(|&start| start <= row) as i32 - 3);
        let keys = device.indices(len).map(key).collect().unwrap();
        let (found, lists) = keys.grouped(&keys).unwrap();
        assert!(found.to_vec().unwrap().into_iter().eq(-3..inner_offsets.len() as i32 - 2));
        assert_eq!(lists.offsets().to_vec().unwrap(), [&[0], &inner_offsets[..], &[len]].concat());
    }
}

#[test]
fn keys_of_several_parts_are_grouped() {
    let device = device();
    let keys =
        Vec::from_iter((0..9000).map(|row| (row % 2 == 1, std::cmp::Reverse((row % 3) as i16 - 1), 7u8)));
    let expected = std::collections::BTreeSet::from_iter(keys.iter().copied());
    let ones = DeviceArray::filled(&device, keys.len(), &1u32).unwrap();
    let (found, counts) = ones.reduce_by_key(&upload(&device, &keys), 0, device!(|a, b| a + b)).unwrap();
    assert!(found.to_vec().unwrap().into_iter().eq(expected));
    assert_eq!(counts.to_vec().unwrap(), [1500; 6]);
}

#[test]
fn a_key_out_of_range_is_an_error_that_names_the_first_such_row() {
    let device = device();
    let rows = DeviceArray::<u8>::zeroed(&device, 6000).unwrap();
    for bad in [-1, 4, 256, i32::MIN, i32::MAX] {
        let mut keys = vec![3; 6000];
        (keys[77], keys[5000]) = (bad, 9);
        let keys = upload(&device, &keys);
        let live_bytes = device.memory_stats().live_bytes;
        assert_error(rows.binned(&keys, 4), &["row 77", &format!("key {bad} "), "4 bins"]);
        assert_error(rows.reduce_by_bin(&keys, 4, 0, device!(|a, b| a | b)), &["row 77", "4 bins"]);
        assert_error(
            keys.iter().histogram(4).and_then(|counts| counts.to_vec()),
            &["row 77", &bad.to_string()],
        );
        assert_eq!(device.memory_stats().live_bytes, live_bytes);
    }
    assert!(matches!(rows.binned(&upload(&device, &[0u8]), 1), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(rows.binned(&rows, usize::MAX), Err(Error::TooLarge { .. })));
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn large_offsets_pass_32_bits() {
    const LONG: usize = (1 << 32) + 5;
    let device = device_elt::Device::cuda(0).unwrap();
    let values = device.indices(LONG + 3).map(device!(|row| (row % 251) as u8)).collect().unwrap();
    let ragged = Ragged::from_parts(upload(&device, &[0, LONG, LONG + 3]), values).unwrap();
    let tail = [0, 1, 2].map(|item| ((LONG + item) % 251) as u8);
    assert_eq!(ragged.get(1).unwrap(), tail);
    let lasts = ragged.iter().map(device!(|list| list[list.len() - 1])).collect().unwrap();
    assert_eq!(lasts.to_vec().unwrap(), [((LONG - 1) % 251) as u8, tail[2]]);
    let greatest = ragged.reduce_lists(0, device!(|a, b| a.max(b))).unwrap();
    assert_eq!(greatest.to_vec().unwrap(), [250, *tail.iter().max().unwrap()]);
    assert_eq!(ragged.filter(&upload(&device, &[false, true])).unwrap().to_vecs().unwrap(), [tail]);
}

#[device_fn]
fn push_by_digits(mut number: u32, list: &mut ListWriter<(u16, f64, u8)>) {
    let mut last = 0u16;
    for position in 0..8u8 {
        let digit = (number & 15) as u16;
        if digit > 5 && digit != last {
            list.push((last, f64::from(digit), position));
            last = digit;
        }
        number >>= 4;
    }
}

#[device_fn]
fn push_either_way(number: u32, list: &mut ListWriter<u32>) {
    let mut kept = number;
    for bit in 0..12 {
        if number >> bit & 1 == 1 {
            list.push(kept);
        } else {
            kept ^= bit;
        }
    }
}

/// Short conditional pushes are compiled without their branches.
#[test]
fn a_push_happens_only_on_its_own_path() {
    fn on_host<T: Default + Copy>(number: u32, push: fn(u32, &mut ListWriter<T>)) -> Vec<T> {
        let mut room = [T::default(); 12];
        let mut list = ListWriter::new(&mut room);
        push(number, &mut list);
        let len = list.len();
        room[..len].to_vec()
    }
    let numbers: Vec<_> = (0..500).map(noise).collect();
    let array = upload(&device(), &numbers);

    let lists = array.iter().collect_lists(device!(|&number, list| push_by_digits(number, list))).unwrap();
    assert_eq!(lists.to_vecs().unwrap(), Vec::from_iter(numbers.iter().map(|&n| on_host(n, push_by_digits))));
    let lists = array.iter().collect_lists(device!(|&number, list| push_either_way(number, list))).unwrap();
    assert_eq!(
        lists.to_vecs().unwrap(),
        Vec::from_iter(numbers.iter().map(|&n| on_host(n, push_either_way)))
    );
}
