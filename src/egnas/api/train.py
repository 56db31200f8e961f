"""Training given genomes, without a search."""

import json
from collections.abc import Iterator
from pathlib import Path

from egnas.core.errors import InputError
from egnas.core.extras import require_torch
from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.core.memory import MemoryPlan
from egnas.core.table_genome import read_genome
from egnas.estimators import profile_of
from egnas.pipeline.preparation import dispatching, load_and_prepare, with_memory_cap
from egnas.pipeline.progress import Progress
from egnas.pipeline.settings import Request


def train_genomes(request: Request, genomes: list[Genome], progress: Progress) -> Iterator[Result]:
    """Train each from scratch for all the epochs, and yield the results in the genomes' order."""
    if any(genome.needs_torch for genome in genomes):
        require_torch("a merge other than concat")
    settings = with_memory_cap(request.settings)
    problem = load_and_prepare(request, progress).problem
    plan = MemoryPlan(profile := profile_of(problem), settings.memory_cap)
    plan.check_for_room()
    jobs = [Job(at, profile.adapted(genome), settings.epochs) for at, genome in enumerate(genomes)]
    early: dict[int, Result] = {}
    with dispatching(problem, settings, plan, store=None) as dispatcher:
        trials = dispatcher.run_all(jobs)
        for job in jobs:
            while job.id not in early:
                result = next(trials).result
                early[result.id] = result
            yield early.pop(job.id)


def read_genomes(path: Path) -> list[Genome]:
    """Read a JSON file that holds one genome, a list of them, or a run's summary."""
    try:
        parsed = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give --genome a JSON file") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if isinstance(parsed, dict):
        parsed = [parsed.get("genome", parsed)]
    if not isinstance(parsed, list) or not parsed:
        raise InputError(f"{path} holds no genome; it needs one, or a list of them")
    genomes = []
    for position, genes in enumerate(parsed):
        try:
            genomes.append(read_genome(genes))
        except InputError as error:
            raise InputError(f"{path}, genome {position}: {error}") from None
    return genomes
