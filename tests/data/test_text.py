"""Text as runs of letters, and as the vectors of a sentence encoder that is made here."""

import shutil
import string

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import DataOptions, Encoding, load
from egnas.data.cells import TEXT
from egnas.data.features import sentences
from egnas.data.features.encoders import bags_of

NAMES = [
    f"{kind} of {string.ascii_lowercase[n % 26] * (n // 26 + 1)}"
    for n, kind in enumerate(["Bakery", "Garage"] * 30)
]
NODES = pd.DataFrame({"id": range(60), "name": [None, *NAMES[1:]], "label": ["a", "b", "b"] * 20})
EDGES = pd.DataFrame({"source": range(59), "target": range(1, 60)})


def loaded(**options):
    return load(options=DataOptions(nodes=NODES, edges=EDGES, **options))


def encoded(encoding, nodes=NODES, **options):
    return encoding.encode(None, DataOptions(nodes=nodes, edges=EDGES, **options))[
        0
    ].dense_features()


def make_encoder(folder, seed):
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "bakery", "garage", "of", "a"]
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=9, num_attention_heads=1, **sizes)).save_pretrained(folder)
    BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.text("abcé ", max_size=14), min_size=1, max_size=5))
def test_the_terms_are_the_words_and_their_runs_of_four(texts):
    bags, terms = bags_of(pa.array(texts, TEXT), in_pieces=True)
    for row, text in enumerate(texts):
        words = [f" {word} " for word in text.split()]
        runs = {word[at : at + 4] for word in words for at in range(len(word) - 3)}
        assert set(terms.take(bags[[row]].indices).to_pylist()) == {*words, *runs}


def test_an_unseen_word_is_like_its_relatives():
    encoding = Encoding.from_dict(loaded().encoding.to_dict())
    bakery, garage, bakers = encoded(
        encoding, NODES.assign(name=["Bakery", "Garage", "BAKERS"] * 20)
    )[:3]
    assert bakers @ bakery > 0.5 and bakers @ garage == 0


def test_an_encoder_adds_a_vector_and_is_found_again_after_a_move(tmp_path):
    dataset = loaded(text_model=make_encoder(tmp_path / "here", 0))
    encoding, features = dataset.encoding, dataset.problem.graph.dense_features()
    assert encoding.width == loaded().encoding.width + 8
    np.testing.assert_allclose(np.linalg.norm(features[:, -8:], axis=1), [0] + [1] * 59, atol=1e-5)
    shutil.move(tmp_path / "here", tmp_path / "there")
    sentences._loaded.cache_clear()
    with pytest.raises(InputError, match=r"not on this machine.*--text-model"):
        encoded(encoding)
    np.testing.assert_allclose(encoded(encoding, text_model=tmp_path / "there"), features)
    with pytest.raises(InputError, match="not the sentence encoder of the training"):
        encoded(encoding, text_model=make_encoder(tmp_path / "other", 1))


def test_an_encoder_whose_weights_are_a_pickle_is_refused(tmp_path):
    (make_encoder(tmp_path, 0) / "model.safetensors").unlink()
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="cannot load the sentence encoder"):
        loaded(text_model=tmp_path)
