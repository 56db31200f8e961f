"""Featuretools on the files in a folder. It runs in an environment of its own, with pandas 2."""

import sys
import time
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd


def main(folder):
    accounts, payments, asked = (
        pd.read_parquet(folder / f"{name}.parquet") for name in ("accounts", "payments", "asked")
    )
    started = time.perf_counter()
    tables = ft.EntitySet()
    tables.add_dataframe(accounts, "accounts", index="account_id")
    tables.add_dataframe(payments, "payments", index="row", make_index=True, time_index="timestamp")
    tables.add_relationship("accounts", "account_id", "payments", "account_id")
    rows = tables["payments"].ww
    numbers = {"sum": "Sum", "mean": "Mean", "highest": "Max", "lowest": "Min", "median": "Median"}
    wanted = {name: ("amount", primitive) for name, primitive in numbers.items()}
    wanted |= {"count": ("row", "Count"), "distinct": ("channel", "NumUnique")}
    features = {
        f"{name} {days}": ft.Feature(
            rows[column],
            parent_dataframe_name="accounts",
            primitive=getattr(ft.primitives, primitive),
            use_previous=ft.Timedelta(days, "d") if days else None,
        )
        for name, (column, primitive) in wanted.items()
        for days in (0, 30, 90)
    }
    cutoffs = asked.rename(columns={"date": "time"})[["account_id", "time"]]
    found = ft.calculate_feature_matrix(
        [*features.values()], tables, cutoffs, include_cutoff_time=False
    )
    print(time.perf_counter() - started)
    found.set_axis([*features], axis=1).astype(float).to_parquet(folder / "found.parquet")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1]))
