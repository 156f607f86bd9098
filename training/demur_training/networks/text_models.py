"""A Hugging Face text model as one module, from tokens to an embedding and, for a classifier, its logits."""

import json
from collections.abc import Callable
from typing import Any, Self

import torch
from safetensors.torch import load_file
from tokenizers import normalizers
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from demur.errors import show, show_all
from demur_training.encoders.hub import Pretrained
from demur_training.networks.pretrained import export_module, load_weights, quietly

_MOST_TOKENS = 512  # Attention's cost grows with the square of the length, so longer texts are read in windows.
_EXAMPLE = "My new card has not arrived, and I would like to know where it is. "

# From the states (rows × tokens × width) and the mask (rows × tokens × 1), by their names in sentence-transformers.
_POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mean": lambda states, mask: (states * mask).sum(dim=1) / mask.sum(dim=1),
    "mean_sqrt_len": lambda states, mask: (states * mask).sum(dim=1) / mask.sum(dim=1).sqrt(),
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, mask: (states - 1e9 * (1 - mask)).amax(dim=1),
    "lasttoken": lambda states, mask: (states * mask * (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True))).sum(1),
}
_ACTIVATIONS = {"Tanh": nn.Tanh, "Identity": nn.Identity, "ReLU": nn.ReLU, "GELU": nn.GELU}


class _Normalise(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


class TextModel(nn.Module):
    def __init__(self, model: Any, poolings: list[str], after: list[nn.Module], classifier: bool) -> None:
        super().__init__()
        self.model, self.after = model, nn.Sequential(*after)
        self._poolings, self._classifier = poolings, classifier

    @classmethod
    def load(cls, pretrained: Pretrained, classifier: bool = False) -> Self:
        """Pools as the model's modules.json says. A model without one gives the mean of its last states."""
        model = load_weights(pretrained, AutoModelForSequenceClassification if classifier else AutoModel)
        if model.main_input_name != "input_ids":
            raise pretrained.problem("is not a text model")
        if model.config.is_encoder_decoder and not classifier:
            model = model.get_encoder()
        poolings, after = ["mean"], list[nn.Module]()
        with quietly(pretrained, "loaded"):
            for step in [] if classifier else pretrained.settings("modules.json"):
                match step["type"].rpartition(".")[2]:
                    case "Transformer":
                        pass
                    case "Pooling":
                        poolings = _poolings(pretrained, step["path"])
                    case "Dense":
                        after += _dense(pretrained, step["path"])
                    case "Normalize":
                        after.append(_Normalise())
                    case _:
                        raise pretrained.problem(f"has a step that Demur does not know: {show(step['type'])}")
        return cls(model, poolings, after, classifier)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        output = self.model(input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=self._classifier)
        states = output.hidden_states[-1] if self._classifier else output.last_hidden_state
        mask = attention_mask.unsqueeze(2).to(states.dtype)
        embedding = self.after(torch.cat([_POOLINGS[name](states, mask) for name in self._poolings], dim=1))
        return (embedding, output.logits) if self._classifier else (embedding,)


def _poolings(pretrained: Pretrained, path: str) -> list[str]:
    """Older models have a flag for each way of pooling, and newer ones name it."""
    settings = pretrained.settings(f"{path}/config.json")
    flags = [key for key, value in settings.items() if key.startswith("pooling_mode_") and value]
    flagged = [key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token") for key in flags]
    named = settings.get("pooling_mode") or flagged
    names = [name.removesuffix("_tokens") for name in ([named] if isinstance(named, str) else named)]
    if not names or not set(names) <= set(_POOLINGS):
        raise pretrained.problem(f"pools in a way that Demur does not know; see its {path}/config.json")
    return names


def _dense(pretrained: Pretrained, path: str) -> list[nn.Module]:
    settings = pretrained.settings(f"{path}/config.json")
    activation = settings["activation_function"].rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise pretrained.problem(f"uses {show(activation)} in {path}; Demur knows {show_all(_ACTIVATIONS)}")
    linear = nn.Linear(settings["in_features"], settings["out_features"], settings["bias"])
    weights = load_file(pretrained.folder / path / "model.safetensors")
    linear.load_state_dict({name.removeprefix("linear."): value for name, value in weights.items()})
    return [linear, _ACTIVATIONS[activation]()]


def export_text_model(pretrained: Pretrained, module: TextModel) -> dict[str, bytes]:
    """The `graph`, the `tokenizer`, and as JSON the `sizes` that a `TextEncoderSpec` needs."""
    settings = pretrained.settings("sentence_bert_config.json")
    with quietly(pretrained, "loaded with its tokenizer"):
        wrapper = AutoTokenizer.from_pretrained(pretrained.folder, trust_remote_code=False)
        tokenizer = wrapper.backend_tokenizer
    if tokenizer.get_vocab_size() <= len(wrapper.all_special_tokens):  # transformers makes up an empty one
        raise pretrained.problem("has no tokenizer; save the tokenizer into the same folder")
    if settings.get("do_lower_case"):
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])])
    tokenizer.no_padding()
    tokenizer.no_truncation()

    # RoBERTa's family keeps its first two positions for padding.
    positions = getattr(module.model.config, "max_position_embeddings", _MOST_TOKENS + 2)
    positions -= 2 * ("roberta" in module.model.config.model_type or module.model.config.model_type == "mpnet")
    max_tokens = min(settings.get("max_seq_length") or wrapper.model_max_length, positions, _MOST_TOKENS)
    ids = torch.tensor([tokenizer.encode(_EXAMPLE * max_tokens).ids[:max_tokens]])
    shapes = ids[:, :7].repeat(2, 1), ids[:, :3], ids
    examples = [{"input_ids": each, "attention_mask": torch.ones_like(each)} for each in shapes]
    graph, widths = export_module(pretrained, module, examples, free_axes=(0, 1))
    sizes = {"max_tokens": max_tokens, "width": widths[0], "logits": sum(widths[1:])}
    return {"graph": graph, "tokenizer": tokenizer.to_str().encode(), "sizes": json.dumps(sizes).encode()}
