"""These tests run on a GPU if there is one, and else in Triton's interpreter."""

import os

import pytest
import torch

# Triton reads it once, when it is first imported.
os.environ.setdefault("TRITON_INTERPRET", "0" if torch.cuda.is_available() else "1")


@pytest.fixture(scope="session")
def device():
    return "interpreter" if os.environ["TRITON_INTERPRET"] == "1" else "cuda:0"
