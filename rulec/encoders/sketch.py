"""Hashes of character n-grams, and MinHash signatures of them, in whole-array NumPy steps.

Only wrapping 32-bit arithmetic on code points is used, so a string has the same signature in
every process, on every machine and under every library version.

Hashing each n-gram once per component would make long strings slow. Instead an n-gram's one hash
deals it to one component, where it ranks below all n-grams dealt elsewhere; those are hashed again
only for strings that leave a component empty. Each component is still the minimum of a uniform
hash over all n-grams, so two strings agree on it with probability equal to their Jaccard index.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Sizes = tuple[int, int]

# Keeps a block's arrays in the processor's cache.
_BLOCK_CHARACTERS = 16_384
_SEED, _STIR, _FINISH = np.uint32(0x9E3779B9), np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)
_EMPTY = np.uint32(2**32 - 1)


def minhash(strings: Sequence[str], n_components: int, sizes: Sizes) -> NDArray[np.float32]:
    """One row of `n_components` numbers between 0 and 1 for each string."""
    multipliers = _odd_multipliers(n_components)
    signatures = np.empty((len(strings), n_components), np.float32)
    for rows, hashes, lengths in ngram_blocks(strings, sizes):
        values = _lowest_dealt(hashes, lengths, n_components)
        empty = np.isnan(values)
        if (short := empty.any(axis=1)).any():
            kept = hashes.compress(np.repeat(short, lengths), axis=1)
            others = _lowest_rehashed(kept, lengths[short], multipliers)
            values[empty] = 1 + (n_components - 1) * others[empty[short]]
        signatures[rows] = values / n_components
    return signatures


def ngram_blocks(
    strings: Sequence[str], sizes: Sizes
) -> Iterator[tuple[slice, Hashes, NDArray[np.intp]]]:
    """For each run of strings: its rows, its n-gram hashes and each string's share of them.

    The hashes have one row per n-gram size and one column per character. Strings are padded with
    a space, so that their first and last words look like any other.
    """
    padded = [f" {unicodedata.normalize('NFC', string)} ".ljust(sizes[0]) for string in strings]
    lengths = np.fromiter(map(len, padded), np.intp, len(padded))
    block = (lengths.cumsum() - lengths) // _BLOCK_CHARACTERS
    bounds = [*np.flatnonzero(np.diff(block, prepend=-1)), len(padded)]
    for start, stop in pairwise(bounds):
        rows = slice(start, stop)
        yield rows, _ngram_hashes("".join(padded[rows]), lengths[rows], sizes), lengths[rows]


def _ngram_hashes(text: str, lengths: NDArray[np.intp], sizes: Sizes) -> Hashes:
    smallest, largest = sizes
    points = np.array(text, f"U{len(text) + largest}").reshape(1).view(np.uint32)
    hashes = np.empty((largest - smallest + 1, len(text)), np.uint32)
    state = np.full(len(text), _SEED)
    for size in range(1, largest + 1):
        state ^= points[size - 1 : size - 1 + len(text)]
        state *= _STIR
        state ^= state >> 15
        if size >= smallest:
            np.multiply(state, _FINISH, out=hashes[size - smallest])
    # An n-gram that runs past its string's end becomes a repeat of the string's first one.
    ends = lengths.cumsum()
    starts = ends - lengths
    first = hashes[0, starts]
    for overhang in range(1, largest):
        too_long = max(overhang + 1 - smallest, 0)
        hashes[too_long:, np.maximum(ends - overhang, starts)] = first
    return hashes


def _lowest_dealt(hashes: Hashes, lengths: NDArray[np.intp], count: int) -> NDArray[np.float64]:
    """Per string and component, the lowest n-gram dealt to it, from 0 to 1; NaN if none was."""
    lowest = np.full(len(lengths) * count, _EMPTY)
    first_cell = np.repeat(np.arange(0, len(lowest), count, dtype=np.uint32), lengths)
    for row in hashes:
        cells = row >> 16
        cells *= np.uint32(count)
        cells >>= 16
        cells += first_cell
        # The high bits chose the component, so the low ones lead in the ranking.
        np.minimum.at(lowest, cells.astype(np.intp), row * _STIR)
    return np.where(lowest == _EMPTY, np.nan, lowest / 2**32).reshape(-1, count)


def _lowest_rehashed(
    hashes: Hashes, lengths: NDArray[np.intp], multipliers: Hashes
) -> NDArray[np.float64]:
    """Per string and component, the lowest of that component's own hashes, from 0 to 1."""
    starts = lengths.cumsum() - lengths
    lowest = np.empty((len(multipliers), len(lengths)), np.uint32)
    rehashed = np.empty_like(hashes)
    for component, multiplier in enumerate(multipliers):
        np.multiply(hashes, multiplier, out=rehashed)
        np.minimum.reduceat(rehashed.min(axis=0), starts, out=lowest[component])
    return lowest.T / 2**32


def _odd_multipliers(count: int) -> Hashes:
    values = np.arange(1, count + 1, dtype=np.uint32) * _SEED
    for factor in (_STIR, _FINISH):
        values ^= values >> 15
        values *= factor
    values ^= values >> 16
    values |= 1
    return values
