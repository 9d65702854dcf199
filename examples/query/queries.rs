//! TPC-H's queries 1 and 6, with the parameters of its validation run. All arithmetic is exact.

use device_elt::{DeviceArray, DeviceElt, Result, device, device_fn};

// Days since 1970.
const SEPTEMBER_2_1998: i32 = 10_471;
const JANUARY_1_1994: i32 = 8_766;
const JANUARY_1_1995: i32 = 9_131;

#[derive(DeviceElt, Clone, Copy, Debug)]
pub enum ReturnFlag {
    A,
    N,
    R,
}

#[derive(DeviceElt, Clone, Copy, Debug)]
pub enum Status {
    F,
    O,
}

/// The columns that the queries need, by their names in the file.
#[derive(DeviceElt)]
pub struct LineItem {
    #[device_elt(decimals = 2)]
    pub l_quantity: i64,
    #[device_elt(decimals = 2)]
    pub l_extendedprice: i64,
    #[device_elt(decimals = 2)]
    pub l_discount: i64,
    #[device_elt(decimals = 2)]
    pub l_tax: i64,
    pub l_returnflag: ReturnFlag,
    pub l_linestatus: Status,
    #[device_elt(unit = "days")]
    pub l_shipdate: i32,
}

#[device_fn]
impl LineItem {
    fn group(&self) -> usize {
        2 * self.l_returnflag as usize + self.l_linestatus as usize
    }
}

/// Each product of decimals has two more places. The sums fit up to scale factor 80.
#[derive(DeviceElt, Clone, Copy, Default)]
struct Sums {
    quantity: i64,
    price: i64,
    discounted_price: i64,
    charge: i64,
    discount: i64,
    count: i64,
}

#[device_fn]
impl Sums {
    fn of(item: &LineItem) -> Self {
        let discounted_price = item.l_extendedprice * (100 - item.l_discount);
        Self {
            quantity: item.l_quantity,
            price: item.l_extendedprice,
            discounted_price,
            charge: discounted_price * (100 + item.l_tax),
            discount: item.l_discount,
            count: 1,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            quantity: self.quantity + other.quantity,
            price: self.price + other.price,
            discounted_price: self.discounted_price + other.discounted_price,
            charge: self.charge + other.charge,
            discount: self.discount + other.discount,
            count: self.count + other.count,
        }
    }
}

/// Query 1: a line for each return flag and status that occur together.
pub fn pricing_summary(items: &DeviceArray<LineItem>) -> Result<Vec<String>> {
    const GROUPS: [&str; 6] = ["A|F", "A|O", "N|F", "N|O", "R|F", "R|O"];
    let shipped = items.iter().filter(device!(|item| item.l_shipdate <= SEPTEMBER_2_1998));
    let counts = shipped.map(device!(|item| item.group())).histogram(GROUPS.len())?.to_vec()?;
    // For so few groups, a pass for each is faster than `reduce_by_bin`, which sorts the rows.
    let mut totals = DeviceArray::zeroed(items.stream(), GROUPS.len())?;
    for group in (0..GROUPS.len()).filter(|&group| counts[group] > 0) {
        let members = shipped.filter(device!(|item| item.group() == group));
        let sums = members.map(device!(|item| Sums::of(item)));
        sums.reduce_into(Sums::default(), device!(|a, b| a.plus(b)), &mut totals, group)?;
    }

    let line = |(group, sums): (&str, Sums)| {
        let columns = [
            rounded(sums.quantity, 1),
            rounded(sums.price, 1),
            rounded(sums.discounted_price, 100),
            rounded(sums.charge, 10_000),
            rounded(sums.quantity, sums.count),
            rounded(sums.price, sums.count),
            rounded(sums.discount, sums.count),
        ];
        format!("{group}|{}|{}", columns.join("|"), sums.count)
    };
    Ok(GROUPS.into_iter().zip(totals.to_vec()?).filter(|(_, sums)| sums.count > 0).map(line).collect())
}

/// Query 6: the revenue that some small discounts have cost.
pub fn forgone_revenue(items: &DeviceArray<LineItem>) -> Result<String> {
    let is_counted = device!(|item: &&LineItem| {
        (JANUARY_1_1994..JANUARY_1_1995).contains(&item.l_shipdate)
            && (5..=7).contains(&item.l_discount)
            && item.l_quantity < 2400
    });
    let revenue = items.iter().filter(is_counted).map(device!(|item| item.l_extendedprice * item.l_discount));
    Ok(rounded(revenue.sum()?, 100))
}

/// `hundredths / divisor`, with two decimal places.
fn rounded(hundredths: i64, divisor: i64) -> String {
    let quotient = (hundredths.abs() + divisor / 2) / divisor;
    format!("{}{}.{:02}", if hundredths < 0 { "-" } else { "" }, quotient / 100, quotient % 100)
}
