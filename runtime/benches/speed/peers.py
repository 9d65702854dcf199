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


def median_time(work: Callable[[], object], runs: int, calls: int = 1) -> float:
    """The seconds of one call, after a run to warm up."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        cupy.cuda.Device().synchronize()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def report(name: str, work: Callable[[], object], runs: int = 3, calls: int = 1) -> None:
    print(name, median_time(work, runs, calls))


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
    """Both move the records' bytes whole and split them on the GPU, which beats going field by field."""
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
    for peer, upload, download in [("CuPy", cupy_upload, cupy_download), ("PyTorch", torch_upload, torch_download)]:
        received[:] = 0
        report(f"{peer} upload", upload)
        report(f"{peer} download", download)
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


if __name__ == "__main__":
    {"transfers": transfers, "fused": fused}[sys.argv[1]]()
