"""Writes one small table with each of four tools, in the types that each picks by itself.

Usage: files_of_tools.py FOLDER

The rows are the counterpart of `trips` in suite/arrow_files.rs.
"""

import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "Trip ID": [7, 8],
    "Fare amount": [Decimal("12.50"), Decimal("-0.05")],
    "pickup": [datetime(2001, 9, 9, 1, 46, 40, 123000), datetime(1969, 12, 31, 23, 59, 59)],
    "Day": [date(1970, 1, 11), date(1969, 12, 31)],
    "passengers": [2, None],
    "payment": ["card", "no charge"],
    "plate": [b"AB12", b"\0\xffzz"],
    "place": [[1.5, 2.0], [-3.0, 0.1]],
    "refund": [None, None],
    "length": [timedelta(minutes=2, milliseconds=5), timedelta(0)],
}

folder = Path(sys.argv[1])
table = pa.table(COLUMNS)
pq.write_table(table, folder / "pyarrow.parquet")

frame = pd.DataFrame(COLUMNS).astype({"payment": "category"})
frame.to_parquet(folder / "pandas.parquet")
# The parquet crate cannot read a dictionary of nothing but nulls.
frame.astype({"refund": "category"}).to_feather(folder / "pandas.arrow")

polars_frame = pl.DataFrame(COLUMNS).cast({"payment": pl.Categorical})
polars_frame.write_parquet(folder / "polars.parquet")
polars_frame.write_ipc(folder / "polars.arrow")

duckdb.from_arrow(table).write_parquet(str(folder / "duckdb.parquet"))
