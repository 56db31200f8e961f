"""Text as the vectors of a pretrained sentence encoder. It needs the extra `text`."""

import threading
from functools import cache
from typing import Any

import numpy as np

from egnas.core.errors import InputError
from egnas.core.extras import require_extra
from egnas.core.graph import Floats

BATCH, MOST_TOKENS = 64, 256
# Columns are read in threads, and a tokenizer serves one at a time.
_TURN = threading.Lock()


def fetch(name: str) -> None:
    """The one place that downloads, for a name that the user gave."""
    _loaded(name, may_download=True)


def embedded(name: str, texts: list[str]) -> Floats:
    """The mean of each text's token vectors, at length 1."""
    tokenizer, network = _loaded(name, may_download=False)
    import torch

    vectors = np.empty((len(texts), network.config.hidden_size), np.float32)
    by_length = np.argsort([*map(len, texts)], kind="stable")
    options = {"padding": True, "truncation": True, "max_length": MOST_TOKENS}
    with _TURN, torch.inference_mode():
        for start in range(0, len(texts), BATCH):
            rows = by_length[start : start + BATCH]
            tokens = tokenizer([texts[row] for row in rows], return_tensors="pt", **options)
            summed = (network(**tokens)[0] * tokens["attention_mask"][..., None]).sum(1)
            vectors[rows] = torch.nn.functional.normalize(summed).float().numpy()
    return vectors


@cache
def _loaded(name: str, may_download: bool) -> tuple[Any, Any]:
    require_extra("text", "a sentence encoder", "transformers")
    from transformers import AutoModel, AutoTokenizer, logging

    logging.disable_progress_bar()
    # Neither a pickle nor the encoder's own code is ever run.
    options: dict[str, Any] = {"local_files_only": not may_download, "trust_remote_code": False}
    try:
        network = AutoModel.from_pretrained(name, use_safetensors=True, **options)
        return AutoTokenizer.from_pretrained(name, **options), network.eval()
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0] if may_download else "it is not on this machine"
        raise InputError(
            f"cannot load the sentence encoder {name!r} ({cause}); "
            "give --text-model its name at Hugging Face, or its folder"
        ) from None
