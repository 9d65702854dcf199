//! The memory table.

use std::sync::{Arc, Barrier};

use device_elt::{DeviceArray, MemoryTable};

use crate::support::*;

const BYTES: usize = 4096;

fn hosts<const N: usize>() -> [Arc<[u8]>; N] {
    std::array::from_fn(|index| [index as u8; BYTES].into())
}

#[test]
fn threads_that_ask_at_once_share_one_upload() {
    let device = device();
    let host = Arc::<[_]>::from(particles(300_000));
    let start = Barrier::new(8);
    let table = MemoryTable::new(&device);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(table.acquire(&host).unwrap().fields().id.get(299_999).unwrap(), 299_999);
            });
        }
    });
    let stats = device.memory_stats();
    assert!(stats.peak_bytes == stats.live_bytes && stats.live_bytes < 300_000 * 28);
}

#[test]
fn identity_and_not_contents_makes_an_entry() {
    let device = device();
    let table = MemoryTable::new(&device);
    for round in 0..20u8 {
        let (mut host, twin): (Arc<[u8]>, Arc<[u8]>) = ([round; BYTES].into(), [round; BYTES].into());
        assert!(!table.contains(&host));
        assert_eq!(device.memory_stats().live_bytes, 0);
        table.bind(&host).unwrap();
        assert!(table.contains(&host.clone()) && !table.contains(&twin) && Arc::get_mut(&mut host).is_none());
        assert_eq!(table.acquire(&host).unwrap().get(0).unwrap(), round);
    }
}

#[test]
fn any_allocation_evicts_the_least_recently_used_of_all_tables() {
    let (device, [a, b, c]) = (device(), hosts());
    let (first, second) = (MemoryTable::new(&device), MemoryTable::new(&device));
    device.set_memory_limit(3 * BYTES);
    for (table, host) in [(&first, &a), (&second, &b), (&first, &c), (&first, &a)] {
        table.acquire(host).unwrap();
    }
    assert_error(DeviceArray::<u8>::zeroed(&device, 4 * BYTES), &["16384"]);
    let _one = DeviceArray::<u8>::zeroed(&device, BYTES).unwrap();
    assert_eq!([first.contains(&a), second.contains(&b), first.contains(&c)], [true, false, true]);
    let _two = DeviceArray::<u8>::zeroed(&device, BYTES).unwrap();
    assert_eq!([first.contains(&a), first.contains(&c)], [true, false]);
}

#[test]
fn leased_and_bound_entries_are_kept() {
    let (device, [leased, bound, third]) = (device(), hosts());
    let table = MemoryTable::new(&device);
    device.set_memory_limit(2 * BYTES);
    let lease = table.acquire(&leased).unwrap();
    drop(lease.clone());
    table.bind(&bound).unwrap();
    assert_error(table.acquire(&third), &["4096 bytes", "8192 in use", "8192 allowed"]);
    assert!(!table.contains(&third));

    table.unbind(&bound);
    assert_eq!(table.acquire(&third).unwrap().get(0).unwrap(), 2);
    assert!(!table.contains(&bound));
    drop((leased, table));
    assert_eq!((lease.get(0).unwrap(), device.memory_stats().live_bytes), (0, BYTES));
}

#[test]
fn a_working_set_larger_than_the_limit_runs_on_several_threads() {
    let device = device();
    let hosts = hosts::<16>();
    let table = MemoryTable::new(&device);
    device.set_memory_limit(5 * BYTES);
    std::thread::scope(|scope| {
        for stride in [1, 3, 5, 7] {
            let table = &table;
            let hosts = &hosts;
            scope.spawn(move || {
                for index in (0..200).map(|step| step * stride % 16) {
                    assert_eq!(table.acquire(&hosts[index]).unwrap().get(9).unwrap(), index as u8);
                }
            });
        }
    });
    assert_eq!(device.memory_stats().peak_bytes, 5 * BYTES);
}

#[test]
fn an_allocation_that_eviction_cannot_help_leaves_the_table_alone() {
    let (device, [idle, bound]) = (device(), hosts());
    let table = MemoryTable::new(&device);
    device.set_memory_limit(3 * BYTES);
    table.acquire(&idle).unwrap();
    table.bind(&bound).unwrap();
    assert_error(DeviceArray::<u8>::zeroed(&device, 3 * BYTES), &["12288 bytes"]);
    assert!(table.contains(&idle));
    DeviceArray::<u8>::zeroed(&device, 2 * BYTES).unwrap();
    assert!(!table.contains(&idle));
}

#[test]
fn later_calls_sweep_all_of_a_large_table() {
    let device = device();
    let [kept] = hosts();
    let gone = hosts::<200>();
    let table = MemoryTable::new(&device);
    gone.iter().chain([&kept]).for_each(|host| table.bind(host).unwrap());
    drop(gone);
    assert!((0..20).all(|_| table.contains(&kept)));
    assert_eq!(device.memory_stats().live_bytes, BYTES);
}
