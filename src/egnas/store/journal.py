"""`trials.jsonl`: a line for each candidate, appended as it ends."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from egnas.core.errors import InputError
from egnas.store.files import replacing
from egnas.strategies.base import Trial


@dataclass(frozen=True)
class Journal:
    path: Path

    def append(self, trial: Trial, elapsed: float) -> None:
        job = trial.job
        record = {
            "id": job.id,
            "generation": job.generation,
            "genome": job.genome.to_dict(),
            "parents": job.parents,
            "inherited": job.inherited,
            "donors": job.donors or [None] * len(job.genome.layers),
            **asdict(trial.result),
            "elapsed": round(elapsed, 3),
        }
        with self.path.open("a", encoding="utf-8") as file:
            file.write(_line(record))

    def records(self) -> list[dict[str, Any]]:
        """Every line, in id order."""
        try:
            lines = self.path.read_bytes().splitlines()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; give a run's folder") from None
        by_id = {}
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                by_id[int(record["id"])] = record
            except (ValueError, LookupError, TypeError, RecursionError):
                raise InputError(
                    f"{self.path}, line {number} is damaged; restore the file, or search again"
                ) from None
        return [by_id[job_id] for job_id in sorted(by_id)]

    def sort(self) -> None:
        """Put the lines in id order, which does not depend on which worker was quicker."""
        with replacing(self.path) as scratch:
            scratch.write_text("".join(map(_line, self.records())), encoding="utf-8")


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False) + "\n"
