//! Slices, ranges and iterators inside device code, and the methods of `Option` and `Result`.

use device_elt::device_fn;

use crate::support::pairs;

/// Depends on each item and on their order.
#[device_fn]
fn digest(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(17, |digest, item| digest.wrapping_mul(31).wrapping_add(item))
}

#[test]
fn ranges_go_forwards_backwards_and_in_steps() {
    same_as_host!(pairs(&[-3, 0, 4, 120], &[-4, 0, 11, 127]), |(a, b): (i32, i32)| {
        [
            digest(a..b),
            digest((a..=b).rev()),
            digest((a..b).step_by(3)),
            digest((a..=b).step_by(4)),
            digest((a..b).step_by(5).rev()),
            digest((a..b).rev().step_by(2)),
            digest((a as i8..=b as i8).map(i32::from)),
            digest((a..).take(3)),
            (a..b).len() as i32,
            i32::from((a..=b).contains(&11))
                + 2 * i32::from((a..b).is_empty())
                + 4 * i32::from((..b).contains(&a)),
        ]
    });
}

#[test]
fn adapters_are_stds() {
    same_as_host!([0usize, 1, 5, 9], |len| {
        let all = [4, -1, 7, 7, 0, 3, -8, 2, 5];
        let items = || all[..len].iter().copied();
        [
            digest(items().enumerate().map(|(index, item)| index as i32 * item)),
            digest(items().enumerate().rev().map(|(index, item)| index as i32 + item)),
            digest(items().zip(10..14).map(|(a, b)| a * b)),
            digest(items().zip(&all[3..]).rev().map(|(a, b)| a - b)),
            digest(items().filter(|item| *item > 2).rev()),
            digest(items().filter_map(|item| 12i32.checked_div(item))),
            digest(items().skip(2).take(4).rev()),
            digest(items().chain([100, 200])),
            digest(items().take_while(|item| *item != 0)),
            digest(items().skip_while(|item| *item != 7)),
            digest(items().flat_map(|item| 0..item)),
            digest(items().scan(0, |sum, item| {
                *sum += item;
                Some(*sum)
            })),
            digest(all[..len].windows(2).map(|pair| pair[1] - pair[0])),
            digest(all[..len].chunks(4).map(|chunk| chunk.iter().sum())),
            digest(all[..len].chunks_exact(2).map(|chunk| chunk[0] * chunk[1])),
        ]
    });
}

#[test]
fn ends_are_stds_down_to_their_ties() {
    same_as_host!([0usize, 1, 5, 9], |len| {
        let all = [4i32, -1, 7, 7, -1, 3, -8, 2, 8];
        let items = &all[..len];
        (
            (
                items.iter().sum::<i32>(),
                items.iter().product::<i32>(),
                items.iter().map(|&n| n as f32 * -0.0).sum::<f32>(),
            ),
            (
                items.iter().any(|n| *n == 3),
                items.iter().all(|n| *n > -8),
                items.iter().filter(|n| **n < 0).count(),
            ),
            (
                items.iter().position(|n| *n == 7),
                items.iter().find(|n| **n < 0).copied(),
                items.iter().copied().last(),
            ),
            items.iter().copied().enumerate().max_by_key(|(_, n)| n.abs()),
            items.iter().copied().enumerate().min_by_key(|(_, n)| n.abs()),
            (
                items.iter().min().copied(),
                items.iter().copied().reduce(i32::max),
                items.iter().nth(4).copied(),
            ),
        )
    });
}

#[test]
fn slices_are_cut_searched_and_changed() {
    same_as_host!(pairs(&[0usize, 2, 6, 7], &[0usize, 3, 6, 9]), |(a, b)| {
        let mut items = [1u32, 3, 3, 5, 8, 13];
        let cuts = (
            items.get(a).copied(),
            items.get(a..b).map(|part| part.len()),
            items.get(..=b).and_then(|part| part.last()).copied(),
        );
        let found = (
            items.binary_search(&(b as u32 + 2)),
            items.partition_point(|n| *n < a as u32),
            items.contains(&(b as u32)),
        );
        let ends = match &items[..a.min(6)] {
            [] => 0,
            [first, middle @ .., last] => first + last * 10 + middle.len() as u32 * 1000,
            [only] => *only,
        };
        let (front, back) = items.split_at_mut(a.min(4));
        front.reverse();
        back.iter_mut().for_each(|item| *item *= 2);
        items.swap(0, b % 6);
        items[4..].copy_from_slice(&[a as u32, 0]);
        items[..a % 3].fill(9);
        for item in &mut items {
            *item += 1;
        }
        (cuts, found, ends, items, items[..2] == items[2..4], items[1..] > items[..3])
    });
}

#[test]
fn options_and_results_have_their_methods() {
    same_as_host!(pairs(&[None, Some(2u8), Some(7)], &[None, Some(3u8)]), |(a, b)| {
        let (mut changed, mut filled) = (a, a);
        let taken = changed.take();
        *filled.get_or_insert(40) += 1;
        (
            (a.is_some(), a.is_none(), a.is_some_and(|n| n > 2), a.is_none_or(|n| n > 2)),
            (a.unwrap_or(1), a.unwrap_or_default(), a.map_or(9, |n| n * 2), a.unwrap_or_else(|| 4)),
            (
                a.and(b),
                a.or(b),
                a.xor(b),
                a.zip(b),
                a.filter(|n| *n > 2),
                a.and_then(|n| n.checked_sub(3)),
                Some(a).flatten(),
            ),
            (a.ok_or('e'), taken, changed, filled, a.into_iter().chain(b).sum::<u8>()),
        )
    });
    same_as_host!([Ok(1u8), Ok(200), Err(-4i8)], |result| {
        (
            (
                result.is_ok(),
                result.is_err(),
                result.ok(),
                result.err(),
                result.unwrap_or(0),
                result.unwrap_or_else(|e| e as u8),
            ),
            (
                result.map(|n| n / 2),
                result.map_err(|e| e * 2),
                result.and_then(|n| i8::try_from(n).or(Err(0))),
            ),
        )
    });
}
