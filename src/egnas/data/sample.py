"""The tutorial's data: an invented bank, whose fraudsters receive cash just under a limit."""

from pathlib import Path

import numpy as np
import pandas as pd

from egnas.core.errors import InputError

ACCOUNTS, DAYS, START = 3000, 364, np.datetime64("2026-01-05T00:00")


def write_sample(folder: Path) -> list[Path]:
    """Today's two tables, and next week's with its new accounts listed apart."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is no empty folder; give a new one")
    (accounts, payments), today = sample_tables(), START + np.timedelta64(DAYS - 7, "D")
    is_new = accounts["reviewed_at"] >= today
    files = {
        "accounts.csv": accounts[~is_new],
        "payments.csv": payments[payments["timestamp"] < today],
        "next_week/accounts.csv": accounts.assign(is_fraud=accounts["is_fraud"].mask(is_new)),
        "next_week/payments.csv": payments,
        "next_week/new.csv": accounts[is_new].drop(columns="is_fraud"),
    }
    (folder / "next_week").mkdir(parents=True)
    for name, table in files.items():
        table.to_csv(folder / name, index=False)
    return [folder / name for name in files]


def sample_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(0)
    reviewed, age = np.sort(random.uniform(60, DAYS, ACCOUNTS)), random.integers(18, 80, ACCOUNTS)
    is_fraud = random.random(ACCOUNTS) < np.where(age < 30, 0.2, 0.05)
    count = 12 * ACCOUNTS
    ordinary = (
        random.integers(ACCOUNTS, size=count),
        random.uniform(0, DAYS, count),
        random.lognormal(4.5, 1.3, count),
        random.choice(["card", "transfer", "cash"], count, p=[0.6, 0.25, 0.15]),
    )
    # A few honest accounts get such deposits too, and a few fraudsters none.
    owners = np.arange(ACCOUNTS).repeat(random.poisson(np.where(is_fraud, 3, 0.08)))
    deposits = (
        owners,
        reviewed[owners] - random.uniform(1, 30, len(owners)),
        random.uniform(900, 999, len(owners)),
        np.full(len(owners), "cash"),
    )
    both: list[np.ndarray] = [*map(np.concatenate, zip(ordinary, deposits, strict=True))]
    payees, days, amounts, channels = both
    ids = np.array([f"A{number:04}" for number in range(ACCOUNTS)])
    accounts = {
        "account": ids,
        "reviewed_at": _moments(reviewed),
        "age": age,
        "region": random.choice(["north", "east", "south", "west"], ACCOUNTS),
        "is_fraud": np.where(is_fraud, "yes", "no"),
    }
    payments = {
        "payer": ids[(payees + random.integers(1, ACCOUNTS, len(payees))) % ACCOUNTS],
        "payee": ids[payees],
        "timestamp": _moments(days),
        "amount": amounts.round(2),
        "channel": channels,
    }
    return pd.DataFrame(accounts), pd.DataFrame(payments).sort_values("timestamp", kind="stable")


def _moments(days: np.ndarray) -> np.ndarray:
    return START + (days * 1440).astype("timedelta64[m]")
