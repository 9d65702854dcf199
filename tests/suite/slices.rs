//! The slice planner against ndarray, and slices on the device.

use device_elt::{Axis, DeviceArray, HostArray, Packed, Replicate, SlicePlan};
use ndarray::{ArrayD, ArrayViewD, SliceInfoElem};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

const ALL: Axis = Axis::All;

fn range(start: usize, end: usize, step: usize) -> Axis {
    Axis::Range { start, end, step }
}

fn reversed(start: usize, end: usize, step: usize) -> Axis {
    Axis::Reversed { start, end, step }
}

fn numbered(shape: &[usize]) -> ArrayD<usize> {
    ArrayD::from_shape_vec(shape, (0..shape.iter().product()).collect()).unwrap()
}

fn by_ndarray<'a>(array: &'a ArrayD<usize>, axes: &[Axis]) -> ArrayViewD<'a, usize> {
    let convert = |axis: &Axis| match *axis {
        Axis::At(index) => SliceInfoElem::Index(index as isize),
        Axis::Range { start, end, step } => {
            SliceInfoElem::Slice { start: start as isize, end: Some(end as isize), step: step as isize }
        }
        Axis::Reversed { start, end, step } => {
            SliceInfoElem::Slice { start: start as isize, end: Some(end as isize), step: -(step as isize) }
        }
        _ => (..).into(),
    };
    array.slice(&axes.iter().map(convert).collect::<Vec<_>>()[..])
}

/// The source offset of each element, by the plan's copies.
fn by_copies(plan: &SlicePlan) -> Vec<usize> {
    let mut taken = vec![usize::MAX; plan.shape().iter().product()];
    for copy in plan.copies() {
        for (run, item) in (0..copy.height).flat_map(|run| (0..copy.width).map(move |item| (run, item))) {
            let slot = &mut taken[copy.to + run * copy.to_pitch + item];
            assert_eq!(std::mem::replace(slot, copy.from + run * copy.from_pitch + item), usize::MAX);
        }
    }
    taken
}

fn check_plan(array: &ArrayD<usize>, axes: &[Axis]) {
    let plan = SlicePlan::new(array.shape(), axes).unwrap();
    let expected = by_ndarray(array, axes);
    let by_blocks =
        plan.blocks().flat_map(|block| (0..block.len).map(move |item| (block.to + item, block.from + item)));
    let taken = by_copies(&plan);
    let is_right = plan.shape() == expected.shape()
        && expected.iter().eq(&taken)
        && by_blocks.eq(taken.into_iter().enumerate());
    assert!(is_right, "{axes:?} of {:?} gave {plan:?}", array.shape());
}

/// Calls `visit` with each way to pick one of each list.
fn for_each_choice<T: Copy>(lists: &[Vec<T>], picked: &mut Vec<T>, visit: &mut dyn FnMut(&[T])) {
    let Some((first, rest)) = lists.split_first() else { return visit(picked) };
    for &choice in first {
        picked.push(choice);
        for_each_choice(rest, picked, visit);
        picked.pop();
    }
}

#[test]
fn the_planner_agrees_with_ndarray_on_every_small_slice() {
    assert!(check_small_slices(3) > 13usize.pow(5));
}

#[test]
#[ignore = "takes minutes; CI runs it"]
fn exhaustive_the_planner_agrees_on_ranges_of_one_index_or_none_at_every_rank() {
    assert!(check_small_slices(5) > 21usize.pow(5));
}

/// Checks all shapes up to rank 5 with extents 0 to 3, and returns the number of slices. Up to rank 2
/// it takes every spelling of a range, and beyond that one for each set of indices. Past `full_rank`
/// it leaves out ranges of fewer than two.
fn check_small_slices(full_rank: usize) -> usize {
    let choices = |extent: usize, rank: usize| {
        let ranges = (0..=extent).flat_map(|start| {
            (start..=extent).flat_map(move |end| (1..=3).map(move |step| (start, end, step)))
        });
        let mut seen = vec![(0..extent).collect::<Vec<_>>()];
        let distinct = ranges.filter(|&(start, end, step)| {
            let indices: Vec<_> = (start..end).step_by(step).collect();
            let is_new = !seen.contains(&indices) && (rank <= full_rank || indices.len() > 1);
            seen.push(indices);
            is_new || rank <= 2
        });
        [ALL]
            .into_iter()
            .chain((0..extent).map(Axis::At))
            .chain(distinct.map(|(start, end, step)| range(start, end, step)))
            .collect()
    };
    let mut count = 0;
    for rank in 0..=5 {
        for_each_choice(&vec![vec![0, 1, 2, 3]; rank], &mut Vec::new(), &mut |shape| {
            let array = numbered(shape);
            let lists = shape.iter().map(|&extent| choices(extent, rank)).collect::<Vec<_>>();
            for_each_choice(&lists, &mut Vec::new(), &mut |axes| {
                check_plan(&array, axes);
                count += 1;
            });
        });
    }
    count
}

#[test]
fn the_planner_reverses_axes_as_ndarray_does() {
    let choices = |extent: usize| {
        let bounds = (0..=extent).flat_map(|start| (start..=extent).map(move |end| (start, end)));
        let backwards = bounds.flat_map(|(start, end)| [1, 2].map(|step| reversed(start, end, step)));
        backwards.chain([ALL, Axis::At(1), range(0, extent, 2)]).collect()
    };
    let array = numbered(&[3, 2, 4]);
    for_each_choice(&[3, 2, 4].map(choices), &mut Vec::new(), &mut |axes| check_plan(&array, axes));
    assert_eq!(SlicePlan::new(&[3, 50], &[reversed(0, 3, 1), ALL]).unwrap().copies().len(), 3);
    assert_error(SlicePlan::new(&[3], &[reversed(0, 4, 1)]), &["extent 3", "0..4"]);
    assert_error(SlicePlan::new(&[3], &[reversed(0, 3, 0)]), &["step is zero"]);
}

#[test]
fn the_planner_makes_the_fewest_copies() {
    let plan = |shape: &[usize], axes: &[Axis]| SlicePlan::new(shape, axes).unwrap();
    let alternate = [ALL, Axis::At(0), ALL, Axis::At(0)];
    assert_eq!(by_copies(&plan(&[2, 2, 2, 2], &alternate)), [0, 2, 8, 10]);
    assert_eq!(by_copies(&plan(&[3, 2, 2, 2], &alternate)), [0, 2, 8, 10, 16, 18]);
    assert_eq!(by_copies(&plan(&[1, 2, 1], &[ALL, ALL, Axis::At(0)])), [0, 1]);
    assert_eq!(by_copies(&plan(&[], &[])), [0]);
    assert_eq!(plan(&[1000, 1, 1000, 2], &alternate).copies().len(), 1);
    assert_eq!(plan(&[9, 9, 9], &[range(2, 5, 1), ALL, ALL]).blocks().len(), 1);
    assert_eq!(plan(&[100, 9, 9], &[ALL, range(0, 3, 1), range(0, 4, 1)]).copies().len(), 3);
    assert_eq!(plan(&[1 << 20; 3], &[range(0, 1 << 20, 3); 3]).copies().len(), 349_526 * 349_526);
    assert_eq!(by_copies(&plan(&[5, 5], &[range(4, 5, usize::MAX), range(1, 5, usize::MAX)])), [21]);
}

#[test]
fn slices_are_taken_uploaded_and_assigned_as_ndarray_has_them() {
    type Mixed = (Particle, Packed<u8, 3>, Packed<f64, 2>);
    let record = |row: usize| (particle(row), Packed([row as u8, 1, 2]), Packed([row as f64, 0.5]));
    let device = device();
    let mut rng = SmallRng::seed_from_u64(6);
    let fixed = [
        (vec![], vec![]),
        (vec![3000, 8], vec![ALL, range(4, 8, 1)]),
        (vec![40, 4096], vec![range(1, 40, 2), range(16, 4000, 1)]),
        (vec![70, 64], vec![reversed(0, 70, 1), ALL]),
        (vec![70, 64], vec![reversed(0, 70, 1), reversed(0, 64, 1)]),
        (vec![2; 16], [ALL, range(1, 2, 1)].repeat(8)),
        (vec![3; 9], vec![range(0, 3, 2); 9]),
    ];
    let random = (0..60).map(|_| {
        let shape: Vec<usize> = (0..rng.random_range(1..5)).map(|_| rng.random_range(1..12)).collect();
        let axis = |&extent: &usize| match (rng.random_range(0..4), rng.random_range(..extent)) {
            (0, _) => ALL,
            (1, index) => Axis::At(index),
            (2, start) => reversed(start, rng.random_range(start..=extent), rng.random_range(1..4)),
            (_, start) => range(start, rng.random_range(start..=extent), rng.random_range(1..4)),
        };
        let axes = shape.iter().map(axis).collect();
        (shape, axes)
    });
    for (shape, axes) in fixed.into_iter().chain(random) {
        let numbers = numbered(&shape);
        let case = format!("{axes:?} of {shape:?}");
        let rows = by_ndarray(&numbers, &axes);
        let mut records = numbers.iter().map(|&row| record(row)).collect::<Vec<Mixed>>();
        let mut array = upload(&device, &records).reshape(&shape).unwrap();
        let expected = rows.iter().map(|&row| record(row)).collect::<Vec<_>>();
        for taken in [array.slice(&axes), DeviceArray::from_sliced(&device, &shape, &records, &axes)]
            .map(Result::unwrap)
        {
            assert_eq!(taken.shape(), rows.shape());
            assert_rows(&taken.to_vec().unwrap(), &expected, &case);
        }

        let new: Vec<_> = rows.iter().map(|row| record(row + 7)).collect();
        array.assign_slice(&axes, &upload(&device, &new).reshape(rows.shape()).unwrap()).unwrap();
        rows.iter().for_each(|&row| records[row] = record(row + 7));
        assert_rows(&array.to_vec().unwrap(), &records, &case);
    }
}

#[test]
fn a_slice_of_a_view_of_a_field_goes_to_pinned_memory() {
    let device = device();
    let every_third = [range(1, 9000, 3)];
    let array = upload(&device, &particles(9005));
    let mut host = HostArray::zeroed(&device, 3000).unwrap();
    array.fields().id.view(5..).unwrap().slice(&every_third).unwrap().copy_to_host(&mut host, ..).unwrap();
    assert!(host.column::<u32>("").unwrap().iter().copied().eq((6..9005).step_by(3)));
}

#[test]
fn replicate_adds_axes_as_broadcasting_does() {
    use Replicate::{Keep, Times};
    let device = device();
    let array = upload(&device, &particles(6)).reshape(&[2, 3]).unwrap();
    let repeated = array.replicate(&[Times(2), Keep, Times(4), Keep, Times(5)]).unwrap();
    let expected: Vec<_> = numbered(&[1, 2, 1, 3, 1])
        .broadcast([2, 2, 4, 3, 5])
        .unwrap()
        .iter()
        .map(|&row| particle(row))
        .collect();
    assert_eq!((repeated.shape(), repeated.to_vec().unwrap()), (&[2, 2, 4, 3, 5][..], expected));
    assert_eq!(
        upload(&device, &[7u8]).reshape(&[]).unwrap().replicate(&[Times(3)]).unwrap().to_vec().unwrap(),
        [7; 3]
    );
    assert_eq!(array.replicate(&[Keep, Times(0), Keep]).unwrap().shape(), [2, 0, 3]);
    assert_error(array.replicate(&[Keep]), &["[2, 3]", "1 are kept"]);
    assert_error(array.replicate(&[Keep, Keep, Times(usize::MAX)]), &["overflows"]);
    assert_error(array.replicate(&[&[Keep; 2][..], &[Times(1); 15]].concat()), &["rank 17"]);
}

#[test]
fn a_bad_slice_is_an_error_that_names_the_axis() {
    let device = device();
    let mut array = upload(&device, &[0u8; 6]).reshape(&[2, 3]).unwrap();
    assert_error(array.slice(&[ALL]), &["2 axes", "names 1"]);
    assert_error(array.slice(&[ALL, Axis::At(3)]), &["axis 1", "extent 3", "index 3"]);
    assert_error(array.slice(&[range(0, 2, 0), ALL]), &["axis 0", "step is zero"]);
    assert_error(array.slice(&[range(0, 3, 1), ALL]), &["axis 0", "0..3"]);
    assert_error(array.slice(&[ALL, range(2, 1, 1)]), &["axis 1", "2..1"]);
    assert_error(array.assign_slice(&[ALL, ALL], &upload(&device, &[1; 6])), &["[2, 3]", "[6]"]);
    assert_error(DeviceArray::from_sliced(&device, &[2, 3], &[0u8; 5], &[ALL, ALL]), &["6", "5"]);
    assert_eq!(array.to_vec().unwrap(), [0; 6]);
}
