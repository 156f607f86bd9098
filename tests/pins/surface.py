"""What programs and users rely on, as a line for each fact. `python -m tests.pins.surface` pins the new ones."""

import dataclasses
import inspect
import json
import re
import tempfile
from enum import EnumType
from itertools import count
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

import demur
import demur.client
from demur import errors
from demur.bundle.settings import Settings
from demur.cli import build
from tests.support.bundles import write_claims
from tests.support.cli import commands
from tests.support.server import Server

FOLDER = Path(__file__).with_name("pinned")
_PROSE = {"description", "summary", "title", "example", "examples", "tags"}


def pinned(name):
    path = FOLDER / f"{name}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def current(scratch):
    write_claims(scratch / "models" / "claims")
    with Server(scratch) as server:
        server.api.predict("claims", [[0, "gold"]])
        document, metrics = server.api.read("/openapi.json"), server.api.get("/metrics").text
    settings = Settings.model_json_schema()
    return {
        "openapi": {*_routes(document["paths"]), *_schemas(document["components"]["schemas"])},
        "python": set(_python()),
        "commands": set(_commands()),
        "settings": set(_schemas({"serving.toml": settings} | settings["$defs"])),
        "metrics": set(_metrics(metrics)),
    }


def _text(part):
    def bare(value, names=False):
        if isinstance(value, dict):
            return {k: bare(v, k == "properties") for k, v in value.items() if names or k not in _PROSE}
        return list(map(bare, value)) if isinstance(value, list) else value

    return re.sub(r'\{"\$ref":"[^"]*/([^"]*)"\}', r"\1", json.dumps(bare(part), sort_keys=True, separators=",:"))


def _routes(paths):
    for path, operations in paths.items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield f"{route} is {operation['operationId']}{', with a key' * ('security' in operation)}"
            for parameter in operation.get("parameters", ()):
                yield f"{route} takes {_text(parameter)}"
            if body := operation.get("requestBody"):
                yield f"{route} takes {_text(body)}"
            answers = operation["responses"]
            yield from (f"{route} gives {s} {_text(a.get('content'))}" for s, a in answers.items() if s < "3")
            yield f"{route} refuses with {' '.join(sorted(status for status in answers if status > '3')) or 'nothing'}"


def _schemas(schemas):
    for name, schema in schemas.items():
        yield f"{name} {_text({k: v for k, v in schema.items() if k not in ('properties', 'required', '$defs')})}"
        for key, value in schema.get("properties", {}).items():
            yield f"{name}.{key} {'required ' * (key in schema.get('required', ()))}{_text(value)}"


def _python():
    kinds = [name for name, value in vars(errors).items() if isinstance(value, type) and issubclass(value, Exception)]
    for module, names in ((demur, demur.__all__), (demur.client, demur.client.__all__), (errors, kinds)):
        for name in names:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def _described(name, value):
    if not isinstance(value, type):
        yield f"{name}{_parameters(value)}"
        return
    bases = [base.__name__ for base in value.__mro__[1:] if issubclass(base, Exception)]
    yield f"{name} is a class{''.join(f', {base}' for base in bases)}"
    if issubclass(value, BaseModel):
        yield from (f"{name}.{field}" for field in value.model_fields)
    elif dataclasses.is_dataclass(value):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(value) if field.name[0] != "_")
    elif inspect.isfunction(value.__init__):
        yield f"{name}{_parameters(value.__init__)}"
    for owner in (base for base in value.__mro__ if base.__module__.startswith("demur")):
        for member in vars(owner):
            if not member.startswith(("_", "model_")) or re.fullmatch("__a?enter__", member):
                found = inspect.getattr_static(value, member)
                found = getattr(found, "__func__", found)
                yield f"{name}.{member}{_parameters(found) if inspect.isfunction(found) else ''}"


def _parameters(function):
    """Without their types, whose spelling changes with the version of Python."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(parameters)))


def _commands():
    for name, command in commands(get_command(build())):
        yield f"demur {name}"
        arguments = (f"argument {position}" for position in count(1))
        for parameter in command.params:
            is_option = parameter.opts[0].startswith("-")
            facts = [" ".join([*parameter.opts, *parameter.secondary_opts]) if is_option else next(arguments)]
            facts.append("required" if parameter.required else f"default {parameter.default}")
            facts += ["a flag"] * getattr(parameter, "is_flag", False) + ["repeatable"] * parameter.multiple
            yield f"demur {name} {', '.join([*facts, *filter(None, [parameter.envvar])])}"
            yield from (f"demur {name} {facts[0]} {choice}" for choice in _choices(parameter))


def _choices(parameter):
    kind = parameter.type_descriptor.annotation
    return [choice.value for each in (kind, *get_args(kind)) if isinstance(each, EnumType) for choice in each]


def _metrics(text):
    yield from (f"{name} is a {kind}" for name, kind in re.findall(r"^# TYPE (demur_\w+) (\w+)", text, flags=re.M))
    for name, labels in re.findall(r"^(demur_\w+)\{(.*)\}", text, flags=re.M):
        yield f"{name} by {' '.join(sorted(re.findall(r'([a-z_]+)=', labels)))}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, facts in current(Path(folder)).items():
            # None is dropped here. One that was only widened, such as a function with a new option, goes by hand.
            (FOLDER / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts | pinned(name))))
