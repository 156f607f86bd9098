"""Text encoders, and how much of a column's texts they read."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.manifest import TextEncoderSpec, TextFeature
from demur.errors import show
from demur_training.choices import MULTILINGUAL_ENCODER, TEXT_ENCODER
from demur_training.encoders.encoder import PretrainedEncoder, exported
from demur_training.encoders.hub import Pretrained, fetch
from demur_training.messages import say, warn

_MOST_WINDOWS = 16
_READ_WHOLE = 0.995  # the share of texts that the windows should hold
_SAMPLE = 2000
_TOKENS_PER_WORD = 1.7  # The default encoder needs about 1.1 for an English word, and 2 or more in other languages.
_WORD = re.compile(r"[^\W\d_]+")


def text_encoder(name: str | None) -> PretrainedEncoder:
    """From the hub or a folder. None is the default one."""
    model = fetch(name or TEXT_ENCODER, otherwise="give --encoder none, which uses n-grams alone and needs no download")
    files = exported(model, "text", partial(_export, model))
    spec = TextEncoderSpec(name="text", prefix=prefix_of(model), origin=model.origin, **json.loads(files["sizes"]))
    bundled = {spec.graph_file: files["graph"], spec.tokenizer_file: files["tokenizer"]}
    return PretrainedEncoder(spec, bundled, partial(_module, model))


def _module(model: Pretrained) -> Any:
    from demur_training.networks.text_models import TextModel  # transformers takes seconds to import

    return TextModel.load(model)


def _export(model: Pretrained) -> dict[str, bytes]:
    from demur_training.networks.text_models import export_text_model
    from demur_training.quantising import quantised_text_encoder

    files = export_text_model(model, _module(model))
    return files | {"graph": quantised_text_encoder(files["graph"], files["tokenizer"])}


def prefix_of(model: Pretrained) -> str:
    """What the model was trained to see before each text: a prompt of its own, or E5's "query: "."""
    settings = model.settings("config_sentence_transformers.json")
    prompts = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items()}
    for name in ("classification", settings.get("default_prompt_name") or ""):
        if name.lower() in prompts:
            return str(prompts[name.lower()])
    card = b""
    with suppress(OSError):
        card = (model.folder / "README.md").read_bytes()
    # The E5 models state theirs in their card only.
    is_e5 = b'should start with "query: "' in card or re.search(r"(^|[/-])e5-(small|base|large)(-v2)?$", model.name)
    return "query: " if is_e5 else ""


def with_windows(feature: TextFeature, encoder: PretrainedEncoder, texts: Sequence[str]) -> TextFeature:
    """Gives the feature enough windows to read nearly every one of these texts whole."""
    spec = encoder.spec
    assert isinstance(spec, TextEncoderSpec)
    embedder = TextEmbedder(spec, encoder.files[spec.graph_file], encoder.files[spec.tokenizer_file])
    needed = embedder.windows_needed(texts[:: len(texts) // _SAMPLE + 1], _MOST_WINDOWS)
    windows = max(int(np.quantile(needed, _READ_WHOLE, method="higher")), 1)
    if windows > 1:
        say(f"Column {show(feature.name)} is read in up to {windows} windows of {spec.max_tokens} tokens.")
    return feature.model_copy(update={"encoder": spec.name, "windows": windows})


def warn_if_not_english(feature: TextFeature, encoder: PretrainedEncoder, texts: Sequence[str]) -> None:
    """The default encoder breaks the words of other languages into many pieces."""
    spec = encoder.spec
    if spec.origin.get("source") != TEXT_ENCODER or not isinstance(spec, TextEncoderSpec):
        return
    words = [word for text in texts[:: len(texts) // _SAMPLE + 1] for word in _WORD.findall(text[:200])]
    tokenizer = Tokenizer.from_buffer(encoder.files[spec.tokenizer_file])
    encoded = tokenizer.encode(" ".join(words), add_special_tokens=False)
    if len(encoded.ids) + encoded.tokens.count("[UNK]") > _TOKENS_PER_WORD * len(words):
        warn(
            f"column {show(feature.name)} does not look like English, which is all that the default encoder knows. "
            f"For other languages, give --encoder {MULTILINGUAL_ENCODER}"
        )
