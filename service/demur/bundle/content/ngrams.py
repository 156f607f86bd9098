"""A text's n-grams of words and of characters, weighted by TF-IDF.

An n-gram is known by a 64-bit hash that is the same on every machine. Bundles store these hashes, so the way in
which they are computed never changes.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from demur.arrays import Floats, Ints, Mask, Vectors
from demur.bundle.content.texts import read_part
from demur.bundle.manifest import NgramSpec

Hashes = NDArray[np.uint64]  # The lowest bit is 1 for an n-gram of words, and 0 for one of characters.

_WORD = re.compile(r"\w+")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHARACTERS_AT_ONCE = 100_000
# Phones and word processors put in curly quotes and long dashes by themselves.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


@dataclass(frozen=True)
class Counted:
    matrix: Any  # a scipy CSR array of float32: a row per text, and a column per known n-gram
    unknown: Floats  # the share of each text's n-grams that are not known
    cut: Mask  # the text was too long, and its middle was not read


@dataclass(frozen=True)
class Vocabulary:
    spec: NgramSpec
    hashes: Hashes  # sorted
    idf: Vectors

    @classmethod
    def learn(cls, spec: NgramSpec, texts: Sequence[str], most: int = 100_000, fewest_texts: int = 1) -> Self:
        """Keeps the `most` n-grams that occur in the most texts."""
        hashes: Hashes = np.zeros(0, np.uint64)
        counts: Floats = np.zeros(0)
        for part, _ in _parts(texts, spec):
            rows, found = _ngrams(part, spec)
            distinct, index = np.unique(found, return_inverse=True)
            once = distinct[np.unique(index * len(part) + rows) // len(part)]
            hashes, index = np.unique(np.concatenate([hashes, once]), return_inverse=True)
            counts = np.bincount(index, np.concatenate([counts, np.ones(len(once))])).astype(float)
            if len(hashes) > 10 * most:  # bounds the memory, at the price of counting rare n-grams too low
                hashes, counts = _commonest(hashes, counts, 5 * most)
        hashes, counts = _commonest(hashes[counts >= fewest_texts], counts[counts >= fewest_texts], most)
        return cls(spec, hashes, (1 + np.log((1 + len(texts)) / (1 + counts))).astype(np.float32))

    def count(self, texts: Sequence[str]) -> Counted:
        """A row has (1 + log count) × idf. Its words have length 1, and so have its characters."""
        parts = [self._count(part, np.array(cut, bool)) for part, cut in _parts(texts, self.spec)]
        if len(parts) == 1:
            return parts[0]
        unknown, cut = np.concatenate([p.unknown for p in parts]), np.concatenate([p.cut for p in parts])
        return Counted(vstack([p.matrix for p in parts], format="csr"), unknown, cut)

    def _count(self, texts: Sequence[str], cut: Mask) -> Counted:
        (rows, found), size = _ngrams(texts, self.spec), len(self.hashes)
        columns = self.hashes.searchsorted(found)
        known = columns < size
        known[known] = self.hashes[columns[known]] == found[known]
        unknown = np.bincount(rows, ~known, len(texts)) / np.maximum(np.bincount(rows, minlength=len(texts)), 1)
        cells, counts = np.unique(rows[known] * size + columns[known], return_counts=True)
        rows, columns = np.divmod(cells, size)
        weights = (1 + np.log(counts)) * self.idf[columns]
        groups = 2 * rows + (self.hashes[columns] & 1).astype(np.int64)
        weights /= np.sqrt(np.bincount(groups, weights**2))[groups]
        starts = rows.searchsorted(np.arange(len(texts) + 1))
        return Counted(csr_array((weights.astype(np.float32), columns, starts), (len(texts), size)), unknown, cut)


def _commonest(hashes: Hashes, counts: Floats, most: int) -> tuple[Hashes, Floats]:
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    return hashes[kept], counts[kept]


def _parts(texts: Sequence[str], spec: NgramSpec) -> Iterator[tuple[list[str], list[bool]]]:
    """The texts without case or accidents of typing, a bounded amount at a time, and whether each was cut."""
    part: list[str] = []
    cuts: list[bool] = []
    characters = 0
    for text in texts:
        if characters > _CHARACTERS_AT_ONCE:
            yield part, cuts
            part, cuts, characters = [], [], 0
        text, cut = read_part(text, spec.max_characters)
        part.append(" ".join(normalize("NFKC", text).casefold().translate(_AS_TYPED).split()))
        cuts.append(cut)
        characters += len(part[-1])
    yield part, cuts


def _ngrams(texts: Sequence[str], spec: NgramSpec) -> tuple[Ints, Hashes]:
    """Each n-gram's row and hash. Those of characters lie within one word and the spaces around it."""
    words = [_WORD.findall(text) for text in texts]
    codes = np.array([zlib.crc32(word.encode()) for own in words for word in own], np.uint64)
    rows = np.repeat(np.arange(len(texts)), [len(own) for own in words])
    found = [(rows[at], hashes | np.uint64(1)) for at, hashes in _runs(codes, rows, spec.words)]

    padded = [f" {text.replace(' ', '  ')} " if text else "" for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le"), "<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    word_numbers = (np.cumsum(codes == ord(" ")) - 1 + (codes != ord(" "))) // 2
    found += [(rows[at], hashes & ~np.uint64(1)) for at, hashes in _runs(codes, word_numbers, spec.characters)]
    return np.concatenate([rows for rows, _ in found]), np.concatenate([hashes for _, hashes in found])


def _runs(codes: Hashes, groups: Ints, sizes: tuple[int, int]) -> Iterator[tuple[Ints, Hashes]]:
    """For each size from the first to the last: where each run of codes within one group starts, and its hash."""
    hashes = np.zeros(len(codes), np.uint64)
    for size in range(1, sizes[1] + 1):
        count = max(len(codes) - size + 1, 0)
        hashes = (hashes[:count] + codes[size - 1 :] + np.uint64(1)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        if size >= sizes[0]:
            at = np.flatnonzero(groups[:count] == groups[size - 1 :])
            yield at, hashes[at]
