"""What pretrained text and image models share: loading one safely, exporting it, and running it on a GPU."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from demur.arrays import Vectors
from demur.bundle.content.embeddings import EncoderGraph
from demur.bundle.runtimes.graph import open_session
from demur.errors import InvalidInput, show_all
from demur_training.encoders.hub import Pretrained

_OPSET = 20
_OUTPUTS = ["embedding", "logits"]
_TOLERANCE = 1e-3  # relative to the largest output


def gpu() -> torch.device | None:
    return torch.device("cuda") if torch.cuda.is_available() else None


@contextmanager
def quietly(model: Pretrained, doing: str) -> Iterator[None]:
    """Hides the libraries' own chatter, and turns their failures into a message that names the model."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InvalidInput:
        raise
    except Exception as error:  # transformers and torch raise many kinds
        first_line = str(error).strip().partition("\n")[0][:300]
        raise model.problem(f"cannot be {doing}: {type(error).__name__}: {first_line}") from error
    finally:
        logging.disable(logging.NOTSET)


def load_weights(model: Pretrained, auto_class: Any) -> Any:
    """From safetensors only, and without running code that came with the model."""
    if "auto_map" in (config := model.settings("config.json")) and not _is_built_in(config.get("model_type")):
        raise model.problem("needs code of its own to run, and Demur never runs a model's code; choose another")
    with quietly(model, "loaded"):
        loaded, report = auto_class.from_pretrained(
            model.folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
        )
    # transformers fills missing weights with random numbers. BERT's pooler is often missing, and is not used.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise model.problem(f"lacks weights that a {type(loaded).__name__} needs: {show_all(missing)}")
    return loaded.eval()


def _is_built_in(model_type: str | None) -> bool:
    from transformers import CONFIG_MAPPING

    return model_type in CONFIG_MAPPING


def export_module(
    model: Pretrained, module: nn.Module, examples: Sequence[Mapping[str, Tensor]], free_axes: Sequence[int]
) -> tuple[bytes, list[int]]:
    """The ONNX graph of a module that returns an embedding and perhaps logits, and the width of each.

    It is traced on the first example, which needs a size above 1 on each free axis, and is checked on all of them.
    """
    with quietly(model, "exported to ONNX"), torch.no_grad():
        expected = [[output.numpy() for output in module.eval()(**example)] for example in examples]
        program = torch.onnx.export(
            module,
            kwargs=dict(examples[0]),
            output_names=_OUTPUTS[: len(expected[0])],
            dynamic_shapes={name: dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC) for name in examples[0]},
            opset_version=_OPSET,
            external_data=False,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph:
            node.metadata_props.clear()  # stack traces, with the paths of the user's machine
            for value in node.outputs:
                if value.name in _OUTPUTS and not value.is_graph_output():  # The exporter lets such names clash.
                    value.name = f"inner_{value.name}"
        onnx = bytes(program.model_proto.SerializeToString())
        session = open_session(onnx)
        for example, outputs in zip(examples, expected, strict=True):
            found = session.run(None, {name: tensor.numpy() for name, tensor in example.items()})
            for own, other in zip(outputs, found, strict=True):
                if own.shape != other.shape or not np.abs(own - other).max() <= _TOLERANCE * np.abs(own).max():
                    raise model.problem("cannot be exported to ONNX: the graph and the model give different results")
    return onnx, [output.shape[1] for output in expected[0]]


class TorchGraph(EncoderGraph):
    """Stands in for an encoder's ONNX graph, which the service's onnxruntime can run on a CPU only."""

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._module, self._device = module.to(device).eval(), device

    @torch.no_grad()
    def run(self, tensors: dict[str, NDArray[Any]], rows: int) -> Vectors:
        outputs = self._module(**{name: torch.tensor(array, device=self._device) for name, array in tensors.items()})
        return torch.cat(outputs, dim=1).cpu().numpy()
