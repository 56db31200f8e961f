"""`model.egnas`: a safetensors file whose metadata describes the model in JSON."""

import hashlib
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from egnas.core.errors import InputError
from egnas.core.genes import is_added, plugged_in
from egnas.core.genome import LABELS
from egnas.core.job import Weights, fits_of, part_of
from egnas.core.table_genome import read_genome
from egnas.core.task import Task
from egnas.data import Encoding
from egnas.estimators import estimator_of
from egnas.model.ensemble import Ensemble, Member
from egnas.model.stored_labels import StoredLabels
from egnas.store.files import check_replaceable, replacing
from egnas.store.weights import to_bytes
from egnas.tasks import TASKS, Classes, Links, SeveralLabels

FORMAT = 2
# All under one key, as safetensors writes several in an order that differs from run to run.
METADATA_KEY = "egnas"


class Contents(NamedTuple):
    members: list[Member]
    ensembles: list[Ensemble]
    task: Task
    classes: list[Any]
    encoding: Encoding
    label_share: float | None
    stored_labels: StoredLabels | None
    refit: bool


class UnsupportedError(InputError):
    """The file may be sound, but this process cannot tell."""


def check_writable(path: Path) -> None:
    def is_a_model(file: Path) -> bool:
        with safe_open(file, "numpy") as stored:
            return METADATA_KEY in stored.metadata()

    check_replaceable(path, is_a_model, "an egnas model")


def write(path: Path, contents: Contents) -> None:
    check_writable(path)
    layers = [layer for member in contents.members for layer in member.genome.layers]
    description = {
        "members": [{"genome": member.genome.to_dict()} for member in contents.members],
        "ensembles": [{**asdict(each), "needs": sorted(each.needs)} for each in contents.ensembles],
        "plugins": sorted({name for layer in layers for name in plugged_in(layer)}),
        "task": {"name": contents.task.name, **asdict(contents.task)},
        "classes": contents.classes,
        "encoding": contents.encoding.to_dict(),
        "label_share": contents.label_share,
        "refit": contents.refit,
        "known_labels": contents.stored_labels and contents.stored_labels.model_dump(),
    }
    tensors = {
        f"members.{position}.{name}": tensor
        for position, member in enumerate(contents.members)
        for name, tensor in member.weights.items()
    }
    header = {"format": FORMAT, "checksum": checksum(description, tensors), "model": description}
    with replacing(path) as scratch:
        scratch.write_bytes(to_bytes(tensors, {METADATA_KEY: json.dumps(header)}))


def read(path: Path) -> Contents:
    if not path.is_file():
        raise InputError(f"{path}: no such file; give the model.egnas in a run's folder")
    try:
        return _contents(*_verified(path))
    except UnsupportedError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error}); check its permissions") from None
    except (SafetensorError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = f" ({error})" if isinstance(error, InputError) else ""
        raise InputError(
            f"{path} is damaged or is no egnas model{cause}; copy it again from the run's folder"
        ) from None


def checksum(description: dict[str, Any], tensors: Weights) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.astype("<f4", copy=False).tobytes())
    return digest.hexdigest()


def _verified(path: Path) -> tuple[dict[str, Any], Weights]:
    with safe_open(path, "numpy") as stored:
        header = json.loads(stored.metadata()[METADATA_KEY])
        if header["format"] > FORMAT:
            raise UnsupportedError(
                f"{path} has the newer format {header['format']}, and this version of egnas "
                f"reads format {FORMAT}; upgrade egnas"
            )
        names = stored.keys()
        _require(header["format"] in range(1, FORMAT + 1), "its format is unknown")
        dtypes = {stored.get_slice(name).get_dtype() for name in names}
        _require(dtypes == {"F32"}, "its tensors are not float32")
        tensors = {name: stored.get_tensor(name) for name in names}
    _require(checksum(header["model"], tensors) == header["checksum"], "its checksum is wrong")
    if missing := [name for name in header["model"].get("plugins", []) if not is_added(name)]:
        raise UnsupportedError(
            f"{path} uses the plugged-in operator {missing[0]!r}; add it first, as for the search"
        )
    return _from_format_1(header["model"]) if header["format"] == 1 else header["model"], tensors


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """It had one ensemble, whose members ran without labels where none were found."""
    weights, zeros = (
        [each["weight"] for each in description["members"]],
        [0] * len(description["classes"]),
    )
    ensembles = [
        {"needs": needs, "weights": weights, "bias": zeros, "offsets": zeros}
        for needs in ([[LABELS], []] if description["known_labels"] else [[]])
    ]
    task = {**description["task"], "outputs": description["task"]["classes"]}
    task["name"] = (SeveralLabels if task["multi_label"] else Classes).name
    return {**description, "task": task, "ensembles": ensembles, "label_share": None}


def _contents(description: dict[str, Any], tensors: Weights) -> Contents:
    """Check every size: the kernels trust them, and anyone can recompute a checksum."""
    task = TypeAdapter(TASKS[description["task"]["name"]]).validate_python(description["task"])
    classes = list(description["classes"])
    _require(
        len(classes) == task.outputs * task.has_classes and task.outputs > 0,
        "its classes do not fit its outputs",
    )
    encoding = Encoding.from_dict(description["encoding"])
    _require(
        isinstance(task, Links) == encoding.layout.has_links == bool(encoding.pairing),
        "its task does not fit its encoding",
    )
    members = []
    for position, entry in enumerate(description["members"]):
        genome = read_genome(entry["genome"])
        weights, is_sound = part_of(tensors, f"members.{position}."), estimator_of(genome).is_sound
        fits = all(
            is_sound(genome, fit, encoding.width_for(genome), task) for fit in fits_of(weights)
        )
        _require(fits, "its tensors do not fit its genome")
        members.append(Member(genome, weights))
    _require(bool(members), "it has no members")
    ensembles = TypeAdapter(list[Ensemble]).validate_python(description["ensembles"])
    for each in ensembles:
        sizes = len(each.weights), len(each.bias), len(each.offsets)
        _require(
            sizes == (len(members), task.outputs, task.outputs * (1 if task.has_classes else 3)),
            "an ensemble does not fit",
        )
        is_finite = all(map(math.isfinite, (*each.weights, *each.bias, *each.offsets)))
        _require(is_finite and min(each.weights) >= 0 < max(each.weights), "a weight is unfit")
    _require(LABELS not in ensembles[-1].needs, "every ensemble needs labels")
    share = description["label_share"]
    _require(share is None or 0 < share <= 1, "its share of labels is no share")
    known = TypeAdapter(StoredLabels | None).validate_python(description["known_labels"])
    held = (label for node in known.nodes.values() for label in node.classes) if known else ()
    _require(all(label < task.outputs for label in held), "a known label is no class")
    refit = bool(description.get("refit"))
    return Contents(members, ensembles, task, classes, encoding, share, known, refit)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise InputError(fault)
