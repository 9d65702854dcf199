//! Long arrays of enums, whose items may come to hold variants that none held before.

use std::array::from_fn;

use device_elt::{DeviceArray, DeviceElt, HostArray, Layout, device, device_fn};

use crate::support::{device, upload};

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Wall { height: u8, is_lit: bool },
    Water(Option<f32>),
}

#[device_fn]
fn cell(n: usize) -> Cell {
    match n % 5 {
        0 => Cell::Water(Some(n as f32)),
        1 => Cell::Wall { height: n as u8, is_lit: n % 2 == 0 },
        2 => Cell::Water(None),
        _ => Cell::Empty,
    }
}

#[test]
fn an_array_gains_variants_in_branches_and_loops() {
    same_as_host!(0usize..30, |n| {
        let mut cells = [Cell::Empty; 20];
        let empty = cells;
        if n % 3 == 1 {
            cells[n % 20] = Cell::Water(None);
        } else if n % 3 == 2 {
            cells[n % 7] = Cell::Wall { height: 9, is_lit: true };
        }
        let before = cells;
        for round in 0..n % 6 {
            cells[(round * 7 + n) % 20] = match cells[round] {
                Cell::Empty => Cell::Wall { height: round as u8, is_lit: false },
                Cell::Wall { height, .. } => Cell::Water(Some(height.into())),
                Cell::Water(_) => Cell::Empty,
            };
        }
        (empty, before, cells, cells == before)
    });
}

#[test]
fn arrays_whose_variants_come_in_other_orders_are_chosen_and_swapped() {
    same_as_host!(0usize..24, |n| {
        let mut first: [Cell; 10] = from_fn(|index| cell(index + 1));
        let mut second = [Cell::Water(Some(0.5)); 10];
        second[n % 10] = Cell::Empty;
        let chosen = match n % 3 {
            0 => second,
            1 => [Cell::Empty; 10],
            _ => first,
        };
        for round in 0..n % 4 {
            std::mem::swap(&mut first, &mut second);
            first[round] = cell(n + round);
        }
        let borrowed = if n % 2 == 0 { &first } else { &chosen };
        (chosen, first, second, borrowed[n % 10])
    });
}

#[test]
fn the_fields_of_items_are_changed_in_place() {
    same_as_host!(0usize..10, |n| {
        let mut cells: [Cell; 70] = from_fn(|index| if index == 0 { Cell::Empty } else { cell(index + n) });
        for cell in &mut cells {
            match cell {
                Cell::Wall { height, .. } => *height += 1,
                Cell::Water(depth) => *depth.get_or_insert(-1.0) *= 2.0,
                Cell::Empty => {}
            }
        }
        cells.swap(n, 69);
        cells
    });
}

#[test]
fn an_array_that_comes_to_hold_references_or_long_arrays_keeps_its_items() {
    same_as_host!(0u32..24, |n| {
        let numbers = [n, n + 1, n + 2];
        let mut found: [Result<&u32, u8>; 12] = [Err(3); 12];
        found[5] = Err(n as u8);
        for round in 0..n as usize % 3 {
            found[(round + n as usize) % 12] = Ok(&numbers[round]);
        }
        let chosen = if n % 4 == 0 { [Err(7); 12] } else { found };
        let other = if n % 5 != 0 { found } else { [Err(n as u8); 12] };
        let mut rows = [None; 9];
        if n % 2 == 1 {
            rows[n as usize % 9] = Some([n; 10]);
        }
        (chosen.map(|item| item.copied()), other.map(|item| item.copied()), rows)
    });
}

const MAP: [Cell; 9] = {
    let mut cells = [Cell::Empty; 9];
    cells[2] = Cell::Water(Some(1.5));
    cells[8] = Cell::Wall { height: 4, is_lit: true };
    cells
};

#[test]
fn constant_captured_and_written_out_arrays_are_indexed_at_run_time() {
    let captured: [Cell; 12] = from_fn(cell);
    same_as_host!(0usize..36, move |n| {
        let names = ["a", "bb", "ccc", "a", "bb", "ccc", "dddd", "", "a"];
        let listed = [None, None, Some(n), None, Some(1), None, None, None, Some(n * 2)];
        (MAP[n % 9], captured[n % 12], names[n % 9] == "bb", listed[n % 9])
    });
}

#[test]
fn an_array_of_enums_may_be_longer_than_one_that_is_built_item_by_item() {
    same_as_host!(0usize..4, |n| {
        let mut marks = [None; 5000];
        marks[n * 1500] = Some(n as u8);
        marks.iter().position(|mark| *mark == Some(n as u8))
    });
}

#[test]
fn building_and_mapping_a_thousand_enums_fits_a_threads_memory() {
    same_as_host!(0usize..4, |n| {
        let evens: [Option<f64>; 1000] = from_fn(|index| (index % 2 == 0).then_some(n as f64));
        evens.map(|item| item.map(|value| value + 1.0))[n]
    });
}

type Readings = [Option<f32>; 500];

fn readings(row: usize) -> Readings {
    from_fn(|index| ((row * 7 + index * 3) % 11 < 4).then_some((row + index) as f32))
}

#[device_fn]
fn latest(earlier: Readings, later: Readings) -> Readings {
    from_fn(|index| later[index].or(earlier[index]))
}

#[test]
fn wide_rows_of_enums_are_mapped_filtered_and_combined() {
    let rows: Vec<_> = (0..300).map(readings).collect();
    same_as_host!(rows.clone(), |row| row.map(|item| item.filter(|value| *value > 100.0)));

    let array = upload(&device(), &rows);
    let kept = || array.iter().copied().filter(device!(|row| row[5].is_some()));
    let expected: Vec<_> = rows.iter().copied().filter(|row| row[5].is_some()).collect();
    assert!(kept().collect().unwrap().to_vec().unwrap() == expected);
    let combined = kept().reduce([None; 500], device!(|earlier, later| latest(earlier, later))).unwrap();
    assert_eq!(combined, expected.iter().copied().fold([None; 500], latest));

    let count = |row: &Readings| row.iter().flatten().count();
    let fullest = array.iter().copied().max_by_key(device!(|row| row.iter().flatten().count())).unwrap();
    assert_eq!(fullest, rows.iter().copied().max_by_key(count));
}

/// The bytes of each column, of an element whose leaves take one byte or four.
fn stored_bytes<T: DeviceElt>(array: &DeviceArray<T>) -> Vec<Vec<u8>> {
    let mut host = HostArray::zeroed(&array.device(), array.len()).unwrap();
    array.copy_to_host(&mut host, ..).unwrap().wait().unwrap();
    let bytes =
        |path| host.column::<u8>(path).or_else(|_| host.column::<f32>(path).map(bytemuck::cast_slice));
    Layout::of::<T>().leaves().iter().map(|leaf| bytes(leaf.path()).unwrap().to_vec()).collect()
}

#[test]
fn wide_rows_of_enums_are_changed_in_place_and_stored_as_an_upload_stores_them() {
    type Row = Option<[Cell; 30]>;
    #[device_fn]
    fn advance(row: &mut Row) {
        match row {
            Some(cells) if cells[0] == Cell::Empty => *row = None,
            Some(cells) => {
                let old = *cells;
                *cells = from_fn(|index| if index % 4 == 0 { Cell::Empty } else { old[29 - index] });
            }
            None => *row = Some([Cell::Water(None); 30]),
        }
    }
    let device = device();
    let mut rows: Vec<Row> = (0..40).map(|row| (row % 7 != 0).then(|| from_fn(|n| cell(row + n)))).collect();
    let mut array = upload(&device, &rows);
    array.iter_mut().for_each(device!(|row| advance(row))).unwrap();
    rows.iter_mut().for_each(advance);
    assert_eq!(array.to_vec().unwrap(), rows);
    assert_eq!(stored_bytes(&array), stored_bytes(&upload(&device, &rows)));
}
