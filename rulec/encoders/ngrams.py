"""Which n-grams a string holds, and how many distinct ones a column has per row."""

import numpy as np
import polars as pl
from scipy import sparse, special

from rulec.encoders.sketch import Sizes, ngram_blocks
from rulec.encoders.text_blocks import NGRAM_SIZES
from rulec.encoders.values import factorize, sample_strings

REFERENCE_ROWS = 1000
_CHARACTERS_READ = 2000


def ngram_incidence(strings: list[str], sizes: Sizes, bits: int) -> sparse.csr_array:
    """Ones where a string's opening holds an n-gram. N-grams share 2**bits columns by hash."""
    blocks = [sparse.csr_array((0, 2**bits), dtype=np.float32)]
    for _, hashes, lengths in ngram_blocks([s[:_CHARACTERS_READ] for s in strings], sizes):
        rows = np.repeat(np.arange(len(lengths)), lengths)
        cells = np.sort((rows << bits | hashes >> (32 - bits)).ravel())
        cells = cells[np.diff(cells, prepend=-1) > 0]
        starts = np.searchsorted(cells, np.arange(len(lengths) + 1) << bits)
        columns = (cells & (2**bits - 1)).astype(np.int32)
        content = (np.ones(len(cells), np.float32), columns, starts.astype(np.int32))
        blocks.append(sparse.csr_array(content, shape=(len(lengths), 2**bits)))
    return sparse.vstack(blocks, format="csr")


def ngrams_per_row(text: pl.Series) -> float:
    """Distinct n-grams per row, as it would be in a table of 1,000 rows.

    New n-grams grow rarer as rows are added, so the plain ratio falls with the table's length.
    The paper's threshold was measured at 1,000 rows: longer columns are sampled down to that,
    and shorter ones extrapolated up to it.
    """
    sample = sample_strings(text, REFERENCE_ROWS)
    strings, places = factorize(sample)
    if not strings:
        return 0.0
    incidence = ngram_incidence(strings, NGRAM_SIZES, bits=30)
    _, ngrams = np.unique(incidence.indices, return_inverse=True)
    copies = np.repeat(np.bincount(places), np.diff(incidence.indptr))
    rows_holding = np.bincount(ngrams, weights=copies)
    once, twice = (rows_holding == 1).sum(), (rows_holding == 2).sum()
    return (len(rows_holding) + _yet_unseen(once, twice, len(sample))) / REFERENCE_ROWS


def _yet_unseen(once: int, twice: int, n_rows: int) -> float:
    """The n-grams that more rows would bring, from those seen in just one row and in just two.

    Each new row brings `once / n_rows` of them at first (Good-Turing), and the rate then decays
    as a power of the number of rows, with the exponent that these two counts imply.
    """
    if not once:
        return 0.0
    growth = np.log(REFERENCE_ROWS / n_rows)
    exponent = 1 - 2 * twice / once
    return float(once * growth * special.exprel(exponent * growth))
