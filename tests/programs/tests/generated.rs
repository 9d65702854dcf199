//! Runs the programs that `generator` has written. The oracle is the same function on the host.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, catch_unwind};
use std::sync::Once;

use device_elt_programs::trace::Trace;
use renamed::{Device, DeviceArray, Error, Random, Result};

/// A program's number and its argument.
type Input = (u64, [u64; 4]);
type Output = (Option<u64>, Trace);

const ROWS_PER_PROGRAM: u64 = 200;

/// Makes one kernel of several programs, and its test.
macro_rules! kernel {
    ($test:ident: $($number:literal => $program:ident,)*) => {
        #[test]
        fn $test() {
            #[device_fn(crate = "renamed")]
            fn run((number, words): crate::Input) -> crate::Output {
                let mut trace = Trace::default();
                let result = match number {
                    $($number => $program(words, &mut trace),)*
                    _ => None,
                };
                (result, trace)
            }
            crate::compare(&[$($number),*], run, |inputs| inputs.iter().map(device!(|input| run(*input))).collect());
        }
    };
}

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
mod programs {
    use device_elt_programs::trace::{Record, Shape, Trace, noted};
    use renamed::{device, device_fn};

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

/// Small numbers of either sign, the limits of each type and their neighbours, and any bits.
fn input(program: u64, row: u64) -> Input {
    let mut random = Random::new(program, row);
    let word = |()| {
        let [kind, high, low] = [(); 3].map(|()| u64::from(random.next_u32()));
        match kind % 4 {
            0 => low % 10,
            1 => (low % 200).wrapping_sub(50),
            2 => (1u64 << [7, 8, 15, 16, 31, 32, 63][high as usize % 7]) + low % 3 - 1,
            _ => (high << 32) | low,
        }
    };
    (program, [(); 4].map(word))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HostPanic {
    message: String,
    /// `None` if the host puts it inside std.
    line: Option<u32>,
}

/// Catches a panic without printing it.
fn on_host(run: fn(Input) -> Output, input: Input) -> Result<Output, HostPanic> {
    thread_local! {
        /// `Some` while a program runs.
        static CAUGHT: RefCell<Option<HostPanic>> = const { RefCell::new(None) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            CAUGHT.with_borrow_mut(|caught| {
                let Some(caught) = caught else { return usual(info) };
                caught.message = info.payload_as_str().unwrap_or_default().into();
                caught.line =
                    info.location().filter(|at| at.file().ends_with("programs.rs")).map(|at| at.line());
            });
        }));
    });
    CAUGHT.set(Some(HostPanic { message: String::new(), line: None }));
    let outcome = catch_unwind(|| run(input));
    let caught = CAUGHT.take().unwrap();
    outcome.map_err(|_| caught)
}

/// The rows that do not panic on the host go in one launch. Each different panic has a launch of its own.
fn compare(
    programs: &[u64],
    run: fn(Input) -> Output,
    launch: fn(&DeviceArray<Input>) -> Result<DeviceArray<Output>>,
) {
    let device = Device::new().unwrap();
    let on_device = |inputs: &[Input]| launch(&DeviceArray::from_slice(&device, inputs)?)?.to_vec();
    let mut finished = Vec::new();
    let mut panics = BTreeMap::new();
    for input in
        programs.iter().flat_map(|&program| (0..ROWS_PER_PROGRAM).map(move |row| input(program, row)))
    {
        match on_host(run, input) {
            Ok(output) => finished.push((input, output)),
            Err(panic) => _ = panics.insert(panic, input),
        }
    }
    println!("{} rows finish, and {} different panics end the others", finished.len(), panics.len());

    let (inputs, expected): (Vec<_>, Vec<_>) = finished.into_iter().unzip();
    let got = on_device(&inputs).unwrap();
    assert_eq!(got.len(), expected.len());
    for ((input, got), expected) in inputs.iter().zip(got).zip(expected) {
        assert_eq!(got, expected, "for {input:?}; the host's is on the right");
    }
    for (expected, input) in panics {
        match on_device(&[input]) {
            Err(Error::Panic { message, line, .. })
                if message.starts_with(&expected.message)
                    && expected.line.is_none_or(|host| host == line) => {}
            other => panic!(
                "for {input:?}: {other:?}, but the host has {:?} at {:?}",
                expected.message, expected.line
            ),
        }
    }
}
