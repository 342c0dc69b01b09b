import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from rulec.encoders import sentence_model
from rulec.encoders.embedding import embed, embed_with
from rulec.encoders.local_embedder import LocalEmbedder
from rulec.errors import DataError, ProviderError
from rulec.files import cache_folder

STRINGS = ["nurse", "", "senior vice president of sales " * 9, "東京", "nurse", "a 1"]


def test_vectors_are_those_of_sentence_transformers(tiny_model):
    expected = SentenceTransformer(tiny_model).encode(STRINGS, normalize_embeddings=True)
    vectors = embed(STRINGS, tiny_model)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, expected, atol=2e-6)


def test_default_model_knows_meaning_whatever_the_batch(tmp_path, monkeypatch, words):
    doctor, physician, truck = embed(["doctor", "physician", "truck", *words(50), "x " * 400])[:3]
    assert doctor @ physician > doctor @ truck + 0.2
    monkeypatch.setenv("RULEC_CACHE_DIR", str(tmp_path / "other"))
    np.testing.assert_allclose(embed(["doctor"])[0], doctor, atol=1e-6)


def test_cached_strings_need_no_model(tiny_model, monkeypatch):
    first = embed(STRINGS, tiny_model)
    monkeypatch.setattr(sentence_model, "load", None)
    np.testing.assert_array_equal(embed(STRINGS[::-1], tiny_model), first[::-1])


def test_cache_is_private_and_holds_no_text(tiny_model):
    embed(["confidential diagnosis"], tiny_model)
    (file,) = cache_folder("embeddings").iterdir()
    assert b"confidential" not in file.read_bytes()
    if os.name == "posix":
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_retrained_folder_is_a_new_model(tiny_model, tmp_path):
    from transformers import BertConfig, BertModel

    folder = str(shutil.copytree(tiny_model, tmp_path / "model"))
    before = embed(["nurse"], folder)
    BertModel(BertConfig.from_pretrained(folder)).save_pretrained(folder)
    assert not np.allclose(embed(["nurse"], folder), before, atol=0.01)


def test_damaged_cache_is_named(tiny_model):
    embed(["nurse"], tiny_model)
    (file,) = cache_folder("embeddings").iterdir()
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(DataError, match=file.name):
        embed(["nurse"], tiny_model)


def test_threads_share_the_model_and_the_cache(tiny_model, words):
    strings = words(200)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda start: embed(strings[start:], tiny_model), range(4)))
    np.testing.assert_allclose(results[0][3:], results[3], atol=1e-6)


def test_huge_and_malformed_strings(tiny_model):
    vectors = embed(["word " * 1_000_000, "word " * 100, "lone \ud800"], tiny_model)
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_no_strings_need_no_model():
    assert embed([], "/no/such/folder").shape == (0, 0)


def test_missing_or_empty_folder_is_named(tmp_path):
    for model in (tmp_path / "absent", tmp_path):
        with pytest.raises(ProviderError, match=model.name):
            embed(["nurse"], str(model))


def test_e5_folder_gets_its_prefix(tiny_model, tmp_path):
    folder = str(shutil.copytree(tiny_model, tmp_path / "e5-small-v2"))
    prefixed, plain = embed(["query: nurse", "nurse"], tiny_model)
    np.testing.assert_allclose(embed(["nurse"], folder)[0], prefixed, atol=1e-6)
    np.testing.assert_allclose(
        embed_with(LocalEmbedder(folder, ""), ["nurse"])[0], plain, atol=1e-6
    )


@pytest.mark.parametrize(
    ("source", "prompts", "default", "prefix"),
    [
        ("intfloat/multilingual-e5-large", {}, None, "query: "),
        ("intfloat/multilingual-e5-large-instruct", {}, None, ""),
        ("a/b", {"query": "Search: ", "document": ""}, None, ""),
        ("a/b", {"query": "q: ", "document": "d: ", "Classification": "c: "}, None, "c: "),
        ("a/b", {"query": "q: ", "document": "d: "}, "query", "q: "),
    ],
)
def test_expected_prefix(source, prompts, default, prefix):
    network = SimpleNamespace(prompts=prompts, default_prompt_name=default)
    assert sentence_model.expected_prefix(source, network) == prefix


def test_importing_is_light():
    heavy = {"torch", "sklearn", "openai", "sentence_transformers", "pandas"}
    script = f"import sys, rulec.encoders.embedding; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
