"""Building the same 21 aggregates as Featuretools does, from DataFrames, on one thread."""

import argparse
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.planted_ledger import planted_ledger
from egnas.data import DataOptions, load
from egnas.data.relations.aggregates import Aggregate, Field, Step
from egnas.data.relations.relations import aggregated
from egnas.estimators import prepare

PEER = Path(__file__).parents[1] / "peers/featuretools_dfs.py"
FIELDS = dict.fromkeys(("sum", "mean", "highest", "lowest", "median"), Field("value", "amount"))
FIELDS |= {"count": None, "distinct": Field("code", "channel")}
AGGREGATES = {
    f"{name} {days}": Aggregate(
        (Step("payments", "account_id"),), name, FIELDS[name], days=days or None
    )
    for name, days in product(FIELDS, (0, 30, 90))
}
# Accounts, and the distinct times of the examples. Featuretools makes a pass for each time.
CASES = ((100_000, 1), (20_000, 10), (2000, 300))


def tables_for(count, times):
    accounts, payments = planted_ledger(count, "structuring")
    payments = payments.rename(columns={"payer": "account_id"}).drop(columns=["payee", "device_id"])
    dates = pd.date_range(end="2024-12-01", periods=times, freq=f"{min(30, 300 // times)}D")
    asked = accounts[["account_id", "is_fraud"]].assign(date=np.sort(np.resize(dates, count)))
    return {"accounts": accounts[["account_id"]], "payments": payments}, asked


def built(tables, asked):
    """It includes finding the schema and the columns' kinds."""
    database = load(
        None, DataOptions(tables=tables, examples=asked, label="is_fraud")
    ).pending.database
    found = aggregated(database, [*AGGREGATES.values()], np.arange(len(asked)), 2**30)
    return pd.DataFrame(dict(zip(AGGREGATES, found, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has Featuretools and PyArrow")
    python = parser.parse_args().python
    prepare()
    pa.set_cpu_count(1)
    built(*tables_for(500, 3))
    for count, times in CASES:
        tables, asked = tables_for(count, times)
        started = time.perf_counter()
        ours = built(tables, asked)
        seconds = time.perf_counter() - started
        with tempfile.TemporaryDirectory() as folder:
            for name, table in {**tables, "asked": asked}.items():
                table.to_parquet(Path(folder, f"{name}.parquet"))
            peer = float(subprocess.check_output([python, PEER, folder]))
            theirs = pd.read_parquet(Path(folder, "found.parquet")).loc[asked["account_id"]]
        np.testing.assert_allclose(ours.fillna(0), theirs.fillna(0), rtol=1e-9, atol=1e-6)
        print(
            f"{len(tables['payments']):>9,} rows, {times:>3} time(s): egnas {seconds:.2f} s, "
            f"Featuretools {peer:.2f} s, {peer / seconds:.1f}×",
            flush=True,
        )


if __name__ == "__main__":
    main()
