"""`trials.jsonl`: a line for each candidate, appended as it ends."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.job import Result
from egnas.core.table_genome import read_genome
from egnas.store.files import replacing, sync
from egnas.strategies.base import Trial

_FAULTS = (ValueError, LookupError, TypeError, RecursionError)


class Turn(NamedTuple):
    """How many results a strategy had been told, and jobs asked for, when a result came."""

    told: int
    asked: int


class Entry(NamedTuple):
    """What a resumed run needs of a line. The last three are what the clock decided."""

    genome: Genome
    result: Result
    elapsed: float
    turn: Turn | None
    latency_ms: float | None


@dataclass(frozen=True)
class Journal:
    path: Path

    def append(
        self, trial: Trial, elapsed: float, turn: Turn | None, latency_ms: float | None
    ) -> None:
        job = trial.job
        record = {
            "id": job.id,
            "generation": job.generation,
            "genome": job.genome.to_dict(),
            "parents": job.parents,
            "inherited": job.inherited,
            "donors": job.donors or [None] * len(job.genome.layers),
            **{name: value for name, value in vars(trial.result).items() if name != "chosen"},
            "supernet_epochs": job.supernet_epochs,
            "batch_nodes": job.batch_nodes,
            "elapsed": round(elapsed, 3),
            "turn": turn,
            "latency_ms": latency_ms,
        }
        with self.path.open("a", encoding="utf-8") as file:
            file.write(_line(record))
        sync(self.path)

    def records(self) -> list[dict[str, Any]]:
        """Every line in id order, but for a last one that a crash or a full disk tore."""
        try:
            lines = self.path.read_bytes().splitlines()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; give a run's folder") from None
        by_id = {}
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                by_id[int(record["id"])] = record
            except _FAULTS:
                if number < len(lines):
                    raise self._damaged(f"line {number}") from None
        return [by_id[job_id] for job_id in sorted(by_id)]

    def entries(self) -> list[Entry]:
        results, entries = TypeAdapter(Result), []
        for record in self.records():
            try:
                genome, turn = read_genome(record["genome"]), record["turn"]
                clock = float(record["elapsed"]), turn and Turn(*turn), record["latency_ms"]
                chosen = genome if record.get("supernet_epochs") else None
                result = replace(results.validate_python(record), chosen=chosen)
                entries.append(Entry(genome, result, *clock))
            except _FAULTS:
                raise self._damaged(f"trial {record['id']}") from None
        return entries

    def tidy(self) -> None:
        """Cut a torn line, and put the others in id order, which no worker's speed affects."""
        text = "".join(map(_line, self.records())).encode()
        if text != self.path.read_bytes():
            with replacing(self.path) as scratch:
                scratch.write_bytes(text)

    def _damaged(self, place: str) -> InputError:
        return InputError(f"{self.path}, {place} is damaged; restore the file, or search again")


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False) + "\n"
