"""The same short search on ledgers of ever more payments, from CSV files. Linux only."""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from benchmarks.planted_ledger import planted_ledger
from benchmarks.scale.memory import in_fresh_process
from benchmarks.search import measured_search
from egnas.estimators import prepare

SEARCH = ["--label", "is_fraud", "--trials", "2", "--epochs", "20"]


def written(folder, accounts, each):
    tables = planted_ledger(accounts, "structuring", each=each)
    for name, table in zip(("nodes", "edges"), tables, strict=True):
        csv.write_csv(pa.Table.from_pandas(table), folder / f"{name}.csv")
    return ["--nodes", folder / "nodes.csv", "--edges", folder / "edges.csv"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, help="of the largest")
    sizes = [parser.parse_args().events // fewer for fewer in (100, 10, 1)]
    prepare()
    for growing in ("accounts", "histories"):
        before = None
        for events in sizes:
            accounts = events // 10 if growing == "accounts" else sizes[0] // 5
            with tempfile.TemporaryDirectory() as folder:
                files = in_fresh_process(written, Path(folder), accounts, events // accounts)
                run = measured_search([*files, *SEARCH])
            now = run["wall_seconds"], run["peak_bytes"] / 1e9
            growth = (
                [f" ({a / b:.1f}×)" for a, b in zip(now, before, strict=True)]
                if before
                else ["", ""]
            )
            print(
                f"{events:>10,} payments of {accounts:>9,} accounts: {now[0]:.1f} s{growth[0]}, "
                f"{now[1]:.2f} GB{growth[1]}, test {run['test']:.3f}",
                flush=True,
            )
            before = now


if __name__ == "__main__":
    main()
