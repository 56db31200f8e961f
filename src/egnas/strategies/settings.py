"""The settings that shape what a strategy asks for."""

from math import comb, inf
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from egnas.core.errors import InputError
from egnas.core.genes import check_gene
from egnas.core.genome import MAX_LAYERS
from egnas.core.space import TABLE_SPACES, Space

MAX_POPULATION = 10_000
MAX_PARENTS = 10_000
DEFAULT_SECONDS = 300


class StrategySettings(BaseModel):
    """The defaults are the paper's. Parents and pairs follow the population unless given."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32)
    space: str = "paper"
    layers: int | None = Field(None, ge=1, le=MAX_LAYERS)
    genes: dict[str, list[Any]] = {}
    epochs: int = Field(200, ge=1)
    population: int = Field(20, ge=2, le=MAX_POPULATION)
    trials: int | None = Field(None, ge=1)
    # None: go on until the search's time or trials are spent.
    generations: int | None = Field(50, ge=0)
    parents: int | None = Field(None, ge=2, le=MAX_PARENTS)
    pairs: int | None = Field(None, ge=1, le=MAX_POPULATION)
    mutation: float = Field(0.2, ge=0, le=1)
    sharing: Literal["inherited", "none", "full"] = "inherited"
    half_epochs: bool = True
    # Of the jobs of `auto`, the share that serves graphs without known labels or ids.
    fallback_share: float = Field(0.15, ge=0, le=1)
    # Whether `auto` begins with the strongest recipes, and soon favours what has paid.
    quick_start: bool = True
    output_heads: int = Field(1, ge=1, le=64)
    # In seconds.
    time: float | None = None
    max_parameters: int | None = Field(None, ge=1)
    # In milliseconds, for the whole graph.
    max_latency: float | None = Field(None, gt=0)
    # In bytes, for all processes together.
    memory: int | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        self.spaces()
        if self.layers and "depth" in self.genes:
            raise InputError("--layers and the gene 'depth' both set the depth; give only one")
        if self.pair_count > (possible := comb(self.parent_count, 2)):
            raise InputError(
                f"{self.parent_count} parents allow at most {possible} distinct pairs, "
                f"not {self.pair_count}; raise --parents or lower --pairs"
            )
        return self

    @property
    def parent_count(self) -> int:
        # Four parents give six pairs, enough for any population too small to halve.
        return self.parents or max(self.population // 2, 4)

    @property
    def pair_count(self) -> int:
        return self.pairs or self.population // 2

    def held_by(self, generations: int) -> int:
        """The candidates of the first population and of so many generations after it."""
        return self.population + generations * 2 * self.pair_count

    @property
    def candidates(self) -> int | None:
        return None if self.generations is None else self.held_by(self.generations)

    @property
    def memory_cap(self) -> float:
        return self.memory or inf

    @property
    def asks_for_networks(self) -> bool:
        """Whether an estimator was named, or the space has no tables."""
        return "estimator" in self.genes or bool(self.spaces()[0].blank.layers)

    def search_space(self) -> Space:
        return Space.named(self.space, self.layers).with_choices(self.genes)

    def spaces(self) -> list[Space]:
        """One for each estimator that the genes name, or else for each that has them all."""
        if self.space != "wide" or self.layers:
            return [self.search_space()]
        genes, network = {**self.genes}, Space.named(self.space)
        spaces = [*map(Space.of_table, TABLE_SPACES), network]
        spaces += [Space.typed(), Space.pairs(), Space.pooled()]
        if (named := genes.pop("estimator", None)) is None:
            spaces = [each for each in spaces if genes.keys() <= each.choices.keys()] or spaces
        else:
            for name in named or [None]:
                check_gene("estimator", name)
            spaces = [each for each in spaces if each.blank.estimator in named]
        known = dict.fromkeys(gene for each in spaces for gene in each.choices)
        for gene in genes.keys() - known.keys():
            fault = "the estimators named lack the" if named else "unknown"
            raise InputError(f"{fault} gene {gene!r}; the genes are estimator, {', '.join(known)}")
        return [e.with_choices({g: genes[g] for g in genes if g in e.choices}) for e in spaces]
