"""Trained weights, one file per job, so that they pass between workers without the parent."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.store.files import sync


@dataclass(frozen=True)
class WeightStore:
    folder: Path

    def save(self, job_id: int, weights: Weights) -> None:
        self._path(job_id).write_bytes(to_bytes(weights))

    def load(self, job_id: int) -> Weights:
        return load_file(self._path(job_id))

    def tensor(self, job_id: int, name: str) -> Floats | None:
        with safe_open(self._path(job_id), "numpy") as stored:
            names = stored.keys()
            return stored.get_tensor(name) if name in names else None

    def sync(self, job_id: int) -> None:
        sync(self._path(job_id))
        sync(self.folder)

    def job_ids(self) -> set[int]:
        stems = (path.stem for path in self.folder.glob("*.safetensors"))
        return {int(stem) for stem in stems if stem.isdecimal()}

    def is_whole(self, job_id: int) -> bool:
        with suppress(SafetensorError), safe_open(self._path(job_id), "numpy"):
            return True
        return False

    def delete(self, job_ids: Iterable[int]) -> None:
        for job_id in job_ids:
            self._path(job_id).unlink(missing_ok=True)

    def _path(self, job_id: int) -> Path:
        return self.folder / f"{job_id}.safetensors"


def to_bytes(weights: Weights, metadata: dict[str, str] | None = None) -> bytes:
    # safetensors writes an array's memory as it lies, so a transposed view would be scrambled.
    ordered = {name: tensor.astype("<f4", "C", copy=False) for name, tensor in weights.items()}
    return save(ordered, metadata)
