"""GraphNAS's and AGNN's controller: an LSTM that picks genes in turn, and learns by REINFORCE."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from egnas.core.threads import one_torch_thread

HIDDEN = 100
TEMPERATURE, LOGIT_BOUND = 5.0, 2.5
LEARNING_RATE, ENTROPY_WEIGHT, BASELINE_DECAY = 3.5e-4, 1e-4, 0.95


class Controller(nn.Module):
    def __init__(
        self, kinds: Sequence[str], options: Mapping[str, int], seed: int, reads: Sequence[str] = ()
    ) -> None:
        """It picks a gene of each of `kinds` in turn, after it has read one of each of `reads`.

        Genes of one kind share their weights.
        """
        super().__init__()
        self.kinds, self._reads, distinct = kinds, reads, dict.fromkeys(kinds)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.cell = nn.LSTMCell(HIDDEN, HIDDEN)
            self.heads = nn.ModuleDict(
                {each: nn.Linear(HIDDEN, options[each]) for each in distinct}
            )
            self.echoes = nn.ModuleDict(
                {
                    each: nn.Embedding(options[each], HIDDEN)
                    for each in dict.fromkeys([*kinds, *reads])
                }
            )
            for name, parameter in self.named_parameters():
                is_heads_bias = name.startswith("heads") and name.endswith("bias")
                nn.init.uniform_(parameter, *((0, 0) if is_heads_bias else (-0.1, 0.1)))
        self._optimiser = torch.optim.Adam(self.parameters(), LEARNING_RATE, fused=True)
        self._baseline: float | None = None

    def sample(self, random: np.random.Generator) -> list[int]:
        return self.proposal(random)[0]

    @one_torch_thread()
    @torch.no_grad()
    def proposal(
        self, random: np.random.Generator, read: Sequence[int] = ()
    ) -> tuple[list[int], float]:
        """The picks, and their entropy."""

        def draw(_: int, log_chances: Tensor) -> int:
            return int((log_chances.numpy() + random.gumbel(size=len(log_chances))).argmax())

        picks, _, entropy = self._unrolled(draw, read)
        return picks, entropy

    @one_torch_thread()
    def learn(self, picks: Sequence[int], score: float, read: Sequence[int] = ()) -> None:
        _, log_chance, entropy = self._unrolled(lambda step, _: picks[step], read)
        reward = score + ENTROPY_WEIGHT * entropy
        baseline = reward if self._baseline is None else self._baseline
        self._baseline = BASELINE_DECAY * baseline + (1 - BASELINE_DECAY) * reward
        self._optimiser.zero_grad()
        (-(reward - self._baseline) * log_chance).backward()
        self._optimiser.step()

    def _unrolled(
        self, pick: Callable[[int, Tensor], int], read: Sequence[int]
    ) -> tuple[list[int], Tensor, float]:
        """The picks, the logarithm of their chance, and the entropy along their way."""
        picks, log_chance, entropy = [], torch.zeros(()), 0.0
        x, state = torch.zeros(HIDDEN), None
        for kind, value in zip(self._reads, read, strict=True):
            state = self.cell(self.echoes[kind](torch.tensor(value)), state)
        for step, kind in enumerate(self.kinds):
            state = self.cell(x, state)
            logits = LOGIT_BOUND * (self.heads[kind](state[0]) / TEMPERATURE).tanh()
            log_chances = logits.log_softmax(0)
            picks.append(pick(step, log_chances))
            log_chance = log_chance + log_chances[picks[-1]]
            entropy -= float((log_chances.exp() * log_chances).sum().detach())
            x = self.echoes[kind](torch.tensor(picks[-1]))
        return picks, log_chance, entropy
