"""Launch a kernel on each GPU named on the command line; `devices` reads what this prints."""

import sys

from egnas.backends.devices import FAILED, TRYING
from egnas.core.devices import INTERPRETER, is_cuda

VALUES = 16


def main(cards: list[str]) -> int:
    for card in cards:
        # Said first, since a driver or a compiler can end the process without an exception.
        print(f"{TRYING}{card}", flush=True)
        try:
            _launch_unless_full(card)
        except Exception as error:  # drivers and compilers raise all kinds
            first_line = str(error).strip().partition("\n")[0]
            print(f"\n{FAILED}{type(error).__name__}: {first_line}", flush=True)
            print(error, file=sys.stderr)
            return 1
    return 0


def _launch_unless_full(card: str) -> None:
    """A full card may have room later, and jobs and predictions cope if it has not."""
    from egnas.backends.torch.card import SHORTAGES

    try:
        _launch(card)
    except RuntimeError as error:
        if not any(words in str(error) for words in SHORTAGES):
            raise


def _launch(card: str) -> None:
    import torch

    from egnas.backends.torch.kernels.updates import copy_if

    if is_cuda(card):
        # Triton launches on the current card, wherever the tensors are.
        torch.cuda.set_device(card)
    # These run PyTorch's own kernels, which are built for other cards than Triton's.
    source = torch.arange(1.0, VALUES + 1, device="cpu" if card == INTERPRETER else card)
    target = torch.zeros_like(source)
    copy_if.over(VALUES, source, source, target)
    if target.tolist() != [*range(1, VALUES + 1)]:
        raise ArithmeticError("a test kernel gave wrong values")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
