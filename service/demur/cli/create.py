"""create: starting a model that has no labels yet."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from demur.errors import InvalidInput, first_problem, show, show_all
from demur.outputs import utf8_stdout

app = typer.Typer()


class _KeepingOrder(TyperCommand):
    """Notes the order of the options, since each one gets only a list of its own values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["order"] = [option.name for option in self.make_parser(ctx).parse_args(list(args))[2]]
        return super().parse_args(ctx, args)


def _feature(what: str) -> Any:
    return Option(metavar="COL", help=f"A feature that is {what}. May be repeated.")


@app.command(cls=_KeepingOrder)
def create(
    context: typer.Context,
    model: Annotated[Path, Argument(metavar="models/NAME", help="The new model's folder.")],
    classes: Annotated[str | None, Option(metavar="A,B", help="The classes, separated by commas.")] = None,
    classes_file: Annotated[
        Path | None, Option(metavar="FILE", help="UTF-8 text with one class on each line, or a .json list.")
    ] = None,
    text: Annotated[list[str] | None, _feature("a text")] = None,
    image: Annotated[list[str] | None, _feature("an image")] = None,
    number: Annotated[list[str] | None, _feature("a number")] = None,
    category: Annotated[list[str] | None, _feature("a category")] = None,
    date: Annotated[list[str] | None, _feature("a date")] = None,
    boolean: Annotated[list[str] | None, _feature("true or false")] = None,
    policy: Annotated[
        str | None,
        Option(metavar="JSON", help="""Such as '{"max_error_rate": 0.03}'. A bound is held on real traffic."""),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME|FOLDER|none", help="The encoder that the learner is to use, as in `train`.")
    ] = None,
    image_encoder: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="The encoder of the images, where --encoder is for the texts.")
    ] = None,
    loss: Annotated[
        str, Option(metavar="NAME", help="ce, ova-logistic, ova-exponential, ova-squared or ova-squared-hinge.")
    ] = "ce",
) -> None:
    """Start a model from its classes and features alone. Every case goes to people until a version is learnt."""
    from pydantic import ValidationError

    from demur.bundle import creating
    from demur.bundle.new_model import NewModel
    from demur.cli.class_lists import read_classes, split_classes
    from demur.rejection.policy import Policy

    if (classes is None) == (classes_file is None):
        raise InvalidInput("give the classes with either --classes or --classes-file")
    given = {"text": text, "image": image, "number": number, "category": category, "date": date, "boolean": boolean}
    if not (features := _in_order(given, context.meta["order"])):
        raise InvalidInput(f"give at least one feature, with {', '.join(f'--{kind}' for kind in given)}")
    if image and not text and image_encoder is None:
        encoder, image_encoder = None, encoder
    try:
        new = NewModel.model_validate(
            {
                "classes": read_classes(classes_file) if classes_file else split_classes(classes or ""),
                "features": features,
                "policy": None if policy is None else Policy.parse(policy),
                "loss": loss,
                "encoder": _encoder(encoder),
                "image_encoder": _encoder(image_encoder),
            }
        )
    except ValidationError as error:
        problem = first_problem(error.errors())
        options = {"classes": str(classes_file or "--classes"), "features": "the features", "loss": "--loss"}
        raise InvalidInput(problem.cause, options.get((problem.field or "").partition("[")[0])) from None
    settings = creating.create(model, new)

    lines = [
        f"Wrote {model / '1'}. It has no model, so every case goes to people.",
        f"{len(new.classes):,} classes: {show_all(new.classes)}",
        f"Features, in the order of a list: {', '.join(f'{show(f.name)} ({f.type})' for f in new.features)}",
    ]
    if settings.policy:
        lines.append(f"Policy: {settings.policy.text}" + (", held on real traffic" if settings.live else ""))
    print("\n".join(lines), file=utf8_stdout(), flush=True)
    print(f"Next: demur serve {model.parent} --learn", file=sys.stderr)


def _in_order(names: Mapping[str, list[str] | None], options: list[str]) -> list[dict[str, str]]:
    left = {kind: iter(own) for kind, own in names.items() if own}
    return [{"name": next(left[kind]), "type": kind} for kind in options if kind in left]


def _encoder(given: str | None) -> str | None:
    """A folder is stored with its whole path, since the learner may run in another directory."""
    from demur.bundle.choices import NO_ENCODER
    from demur.bundle.new_model import is_hub_name

    if given is None or given == NO_ENCODER or is_hub_name(given):
        return given
    if not (given and (folder := Path(given).expanduser()).is_dir()):
        raise InvalidInput(f"the encoder {show(given)} is neither a folder nor a name on the hub, as OWNER/MODEL")
    return str(folder.resolve())
