"""The benchmark's Python peers. The argument names a section; each line printed is a name and seconds."""

import statistics
import sys
import time
from collections.abc import Callable

import cupy
import numpy as np
import torch

ROWS = 1 << 24
FLOATS = ["x", "y", "z", "vx", "vy", "vz", "charge"]
STANDARD = np.dtype([*((name, "f4") for name in FLOATS), ("id", "u4"), ("mass", "f8"), ("alive", "?")], align=True)


def time_once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start


def median_time(work: Callable[[], object], runs: int) -> float:
    """The seconds of one call, after a run to warm up."""
    time_once(work)
    return statistics.median(time_once(work) for _ in range(runs))


def fastest(name: str, spellings: list[Callable[[], float]]) -> None:
    """Prints the time and the result of the fastest way to one sum."""
    seconds, total = min((median_time(work, 21), work()) for work in spellings)
    print(name, seconds)
    print(name, "sum", total)


def standard_records() -> np.ndarray:
    """The same values as `standard` in transfers.rs."""
    records, rows = np.zeros(ROWS, STANDARD), np.arange(ROWS)
    for index, name in enumerate(FLOATS):
        records[name] = rows % 65521 + index
    records["id"], records["mass"], records["alive"] = rows, rows / 2, rows % 3 != 0
    return records


def transfers() -> None:
    """Makes the transfer that each line of the input names, and prints only its seconds.

    Both peers move the records' bytes whole and split them on the GPU, which beats going field by field.
    """
    records = standard_records()
    back = np.zeros_like(records)
    sent, received = (array.view("u1").reshape(ROWS, -1) for array in (records, back))
    fields = {name: field[:2] for name, field in (STANDARD.fields or {}).items()}

    def cupy_fields(rows: cupy.ndarray) -> list[cupy.ndarray]:
        return [rows.view(kind)[:, offset // kind.itemsize] for kind, offset in fields.values()]

    def cupy_upload() -> list[cupy.ndarray]:
        return [field.copy() for field in cupy_fields(cupy.asarray(sent))]

    def cupy_download() -> None:
        rows = cupy.empty(sent.shape, "u1")
        for field, column in zip(cupy_fields(rows), arrays, strict=True):
            field[:] = column
        rows.get(out=received)

    def torch_fields(rows: torch.Tensor) -> list[torch.Tensor]:
        by_size = {1: torch.uint8, 4: torch.int32, 8: torch.int64}
        return [rows.view(by_size[kind.itemsize])[:, offset // kind.itemsize] for kind, offset in fields.values()]

    def torch_upload() -> list[torch.Tensor]:
        return [field.contiguous() for field in torch_fields(torch.from_numpy(sent).cuda())]

    def torch_download() -> None:
        rows = torch.empty(sent.shape, dtype=torch.uint8, device="cuda")
        for field, column in zip(torch_fields(rows), tensors, strict=True):
            field.copy_(column)
        torch.from_numpy(received).copy_(rows)

    arrays, tensors = cupy_upload(), torch_upload()
    requests: dict[str, Callable[[], object]] = {
        "CuPy upload": cupy_upload,
        "CuPy download": cupy_download,
        "PyTorch upload": torch_upload,
        "PyTorch download": torch_download,
    }
    for request in sys.stdin:
        print(time_once(requests[request.strip()]), flush=True)

    for peer in ["CuPy", "PyTorch"]:
        received[:] = 0
        requests[f"{peer} download"]()
        if not np.array_equal(back, records):
            sys.exit(f"{peer} gave other records back")


def fused() -> None:
    """The sum of fused.rs over resident columns: by CuPy's own fused reduction, and by PyTorch's fastest spelling."""
    rows = cupy.arange(ROWS)
    x, mass = (rows % 65521).astype("f4"), rows / 2
    charge = x + 6
    columns, product = "float32 x, float32 charge, float64 mass", "x > 32768 ? mass * charge : 0"
    reduction = cupy.ReductionKernel(columns, "float64 sum", product, "a + b", "sum = a", "0")
    products = cupy.ElementwiseKernel(columns, "float64 product", f"product = {product}")
    fastest("CuPy", [lambda: float(reduction(x, charge, mass)), lambda: float(products(x, charge, mass).sum())])

    xs, charges, masses = (torch.as_tensor(column, device="cuda") for column in (x, charge, mass))
    fastest(
        "PyTorch",
        [
            lambda: float(torch.where(xs > 32768, charges, 0).double().dot(masses)),
            lambda: float((masses * (charges * (xs > 32768))).sum()),
        ],
    )


def cupy_queries(columns: list[np.ndarray]) -> None:
    quantity, price, discount, tax, flag, status, date = (cupy.asarray(column) for column in columns)
    terms = cupy.ElementwiseKernel(
        "int64 quantity, int64 price, int64 discount, int64 tax, uint8 flag, uint8 status, int32 date",
        "int32 group, raw float64 terms",
        """const long long discounted = price * (100 - discount), rows = _ind.size();
        const long long own[] = {quantity, price, discounted, discounted * (100 + tax), discount, 1};
        for (int n = 0; n < 6; ++n) terms[n * rows + i] = own[n];
        group = date <= 10471 ? 2 * flag + status : 6""",
    )
    groups, values = cupy.empty(len(date), "i4"), cupy.empty((6, len(date)))
    numbers = cupy.arange(6, dtype="i4")[:, None]

    def summary(add_up: Callable[[], cupy.ndarray]) -> float:
        terms(quantity, price, discount, tax, flag, status, date, groups, values)
        return float(add_up().get()[5].sum())

    fastest(
        "CuPy 1",
        [
            lambda: summary(lambda: cupy.stack([cupy.bincount(groups, row, 7)[:6] for row in values])),
            lambda: summary(lambda: values @ (groups == numbers).astype("f8").T),
        ],
    )
    read = "int64 quantity, int64 price, int64 discount, int32 date"
    term = "date >= 8766 && date < 9131 && discount >= 5 && discount <= 7 && quantity < 2400 ? price * discount : 0"
    reduction = cupy.ReductionKernel(read, "int64 sum", term, "a + b", "sum = a", "0")
    products = cupy.ElementwiseKernel(read, "int64 product", f"product = {term}")
    inputs = (quantity, price, discount, date)
    fastest("CuPy 6", [lambda: float(reduction(*inputs)), lambda: float(products(*inputs).sum())])


def torch_queries(columns: list[np.ndarray]) -> None:
    quantity, price, discount, tax, flag, status, date = (torch.from_numpy(column).cuda() for column in columns)
    numbers = torch.arange(6, device="cuda")[:, None]

    def summary(add_up: Callable[[torch.Tensor, list[torch.Tensor]], torch.Tensor]) -> float:
        discounted = price * (100 - discount)
        terms = [quantity, price, discounted, discounted * (100 + tax), discount, torch.ones_like(tax)]
        return float(add_up(torch.where(date <= 10471, 2 * flag + status, 6), terms).cpu()[5].sum())

    def by_bincount(groups: torch.Tensor, terms: list[torch.Tensor]) -> torch.Tensor:
        return torch.stack([torch.bincount(groups, term.double(), 7)[:6] for term in terms])

    def by_product(groups: torch.Tensor, terms: list[torch.Tensor]) -> torch.Tensor:
        return torch.stack(terms).double() @ (groups == numbers).double().T

    def revenue() -> float:
        counted = (date >= 8766) & (date < 9131) & (discount >= 5) & (discount <= 7) & (quantity < 2400)
        return float((price * discount * counted).sum())

    fastest("PyTorch 1", [lambda: summary(by_bincount), lambda: summary(by_product)])
    fastest("PyTorch 6", [revenue])


def queries() -> None:
    """TPC-H's queries over the columns that queries.rs has written. Query 1's checksum is its count of rows."""
    kinds = {"quantity": "i8", "price": "i8", "discount": "i8", "tax": "i8", "flag": "u1", "status": "u1", "date": "i4"}
    columns = [np.fromfile(f"{sys.argv[2]}/{name}", kind) for name, kind in kinds.items()]
    cupy_queries(columns)
    torch_queries(columns)


if __name__ == "__main__":
    {"transfers": transfers, "fused": fused, "queries": queries}[sys.argv[1]]()
