import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulec.encoders import MinHashEncoder
from rulec.encoders.sketch import minhash
from rulec.errors import DataError


def ngrams(text):
    text = f" {text} "
    return {text[i : i + n] for n in (2, 3, 4) for i in range(len(text) - n + 1)}


def test_signature_never_changes():
    """Saved models depend on these numbers."""
    features = MinHashEncoder(4).fit_transform(["Police Officer", "é", "東京🙂"])
    expected = [
        [0.022287289, 0.0101954285, 0.010860932, 0.016356595],
        [0.2382733, 0.024245974, 0.09539635, 0.4619072],
        [0.006359817, 0.010151646, 0.2658607, 0.24069522],
    ]
    np.testing.assert_array_equal(features, np.float32(expected))


def test_agreement_estimates_the_jaccard_index(words):
    long = words(900)
    pairs = [
        ("police officer", "police officer III"),
        ("éa", "éb"),
        ("東京都港区", "東京都北区"),
        ("ab", "ba"),
        (" ".join(long[:600]), " ".join(long[300:])),
    ]
    for a, b in pairs:
        first, second = MinHashEncoder(2000).fit_transform([a, b])
        jaccard = len(ngrams(a) & ngrams(b)) / len(ngrams(a) | ngrams(b))
        assert (first == second).mean() == pytest.approx(jaccard, abs=0.04)


@given(
    st.lists(st.text(max_size=200), min_size=1, max_size=8),
    st.sampled_from([(1, 1), (2, 4), (3, 5), (6, 6)]),
)
def test_a_string_does_not_depend_on_its_neighbours(strings, sizes):
    alone = [minhash([string], 30, sizes)[0] for string in strings]
    np.testing.assert_array_equal(minhash(strings, 30, sizes), alone)


@given(st.text("abcé語 ", max_size=60), st.text("abcdef", max_size=300))
def test_more_words_only_lower_the_signature(text, more):
    shorter, longer = minhash([text, f"{text} {more}"], 30, (2, 4))
    assert (longer <= shorter).all()


def test_long_strings_span_blocks(words):
    strings = [*words(3000), " ".join(words(20_000)), "end"]
    features = MinHashEncoder().fit_transform(strings)
    np.testing.assert_array_equal(features[::-1], MinHashEncoder().fit_transform(strings[::-1]))
    assert ((features >= 0) & (features <= 1)).all()


def test_composed_and_decomposed_accents_are_one_string():
    composed, decomposed = MinHashEncoder().fit_transform(["caf\u00e9", "cafe\u0301"])
    np.testing.assert_array_equal(composed, decomposed)


@pytest.mark.parametrize(
    "settings",
    [{"n_components": n} for n in (0, 2.5, None, 10**9)]
    + [{"ngram_range": sizes} for sizes in ((0, 2), (4, 2), 3, (1, 10**6))],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(DataError, match=next(iter(settings))):
        MinHashEncoder(**settings).fit(["a"])
