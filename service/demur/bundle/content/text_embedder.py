"""Tokenises texts, and runs a text encoder on them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from demur.bundle.content.embeddings import Embeddings, EncoderGraph
from demur.bundle.content.texts import read_part
from demur.bundle.manifest import TextEncoderSpec
from demur.errors import BundleError

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # More cores are used by running more workers.

_TEXTS_AT_ONCE = 2048
_TOKENISED_AT_ONCE = 64
_TOKENS_AT_ONCE = 512  # keeps the graph's inner layers in the cache
_CHARACTERS_PER_TOKEN = 16  # four times as many as in English; this only bounds the work of tokenising


class TextEmbedder:
    """A text of more than `max_tokens` is read in windows, and its embedding is their mean, weighted by length.

    Only windows of equal length run together. Nothing is ever padded, so a row cannot depend on its batch that way.
    """

    def __init__(self, spec: TextEncoderSpec, onnx: bytes, tokenizer: bytes, threads: int = 1) -> None:
        self.spec, self.graph = spec, EncoderGraph(spec, onnx, threads)
        try:
            self._tokenizer = Tokenizer.from_buffer(tokenizer)
        except ValueError as error:
            raise BundleError(f"cannot read {spec.tokenizer_file}: {error}") from None
        # A tokenizer's file may bring its own padding and truncation.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._start, self._end = self._frame()
        self._room = spec.max_tokens - len(self._start) - len(self._end)
        if self._room < 2:
            raise BundleError(f"max_tokens of the encoder {spec.name} leaves no room for text")

    def _frame(self) -> tuple[list[int], list[int]]:
        """The tokens before and after each window's own: the model's special ones, and its prefix."""
        framed = self._tokenizer.encode("a")
        own = [i for i, special in enumerate(framed.special_tokens_mask) if not special]
        prefix = self._tokenizer.encode(self.spec.prefix.rstrip(), add_special_tokens=False).ids
        return framed.ids[: own[0]] + prefix, framed.ids[own[-1] + 1 :]

    def try_longest(self) -> None:
        """Raises `BundleError` if the graph cannot take a full window, or the last token of the vocabulary."""
        ids = np.full((1, self.spec.max_tokens), self._tokenizer.get_vocab_size() - 1)
        self.graph.run({"input_ids": ids, "attention_mask": np.ones_like(ids)}, 1)

    def windows_needed(self, texts: Sequence[str], most: int) -> list[int]:
        """How many windows each text takes, up to `most`."""
        return [len(windows) for windows, _ in self._windows(texts, most)]

    def embed(self, texts: Sequence[str], windows: int = 1) -> Embeddings:
        """Of a text that needs more than this many windows, the start and the end are read."""
        result = Embeddings.blank(len(texts), self.spec)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            rows = slice(start, start + _TEXTS_AT_ONCE)
            self._fill(result[rows], texts[rows], windows)
        return result

    def _fill(self, result: Embeddings, texts: Sequence[str], most_windows: int) -> None:
        by_length: dict[int, list[tuple[int, float, list[int]]]] = defaultdict(list)
        for row, (windows, cut) in enumerate(self._windows(texts, most_windows)):
            result.empty[row], result.cut[row], tokens = not windows, cut, sum(map(len, windows))
            for window in windows:
                by_length[len(window)].append((row, len(window) / tokens, self._start + window + self._end))
        sums = np.zeros((len(texts), self.spec.width + self.spec.logits))
        for length, group in by_length.items():
            step = max(_TOKENS_AT_ONCE // length, 1)
            for start in range(0, len(group), step):
                rows, shares, ids = map(np.array, zip(*group[start : start + step], strict=True))
                outputs = self.graph.run({"input_ids": ids, "attention_mask": np.ones_like(ids)}, len(ids))
                np.add.at(sums, rows, outputs * shares[:, None])
        result.vectors[:], result.logits[:] = sums[:, : self.spec.width], sums[:, self.spec.width :]

    def _windows(self, texts: Sequence[str], most: int) -> Iterator[tuple[list[list[int]], bool]]:
        """Each text's tokens, in windows of nearly equal length, and whether any were left out."""
        room = most * self._room
        for start in range(0, len(texts), _TOKENISED_AT_ONCE):
            parts = [
                read_part(text, room * _CHARACTERS_PER_TOKEN) for text in texts[start : start + _TOKENISED_AT_ONCE]
            ]
            # Unlike `encode`, this lets the event loop run meanwhile.
            encodings = self._tokenizer.encode_batch_fast([text for text, _ in parts], add_special_tokens=False)
            for encoding, (_, cut) in zip(encodings, parts, strict=True):
                if len(ids := encoding.ids) > room:
                    ids, cut = ids[: room // 2] + ids[room // 2 - room :], True
                count = -(-len(ids) // self._room)
                yield [ids[i * len(ids) // count : (i + 1) * len(ids) // count] for i in range(count)], cut
