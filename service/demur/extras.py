"""Which of Demur's extras brings which package."""

_EXTRAS = {
    "chardet": "data",
    "jinja2": "data",
    "matplotlib": "data",
    "onnx": "data",
    "openpyxl": "data",
    "polars": "data",
    "huggingface_hub": "train",
    "lightgbm": "train",
    "safetensors": "train",
    "sklearn": "train",
    "torch": "train",
    "transformers": "train",
    "tokenizers": "text",
    "PIL": "image",
    "authlib": "sso",
    "joserfc": "sso",
    "psycopg": "postgres",
    "psycopg_pool": "postgres",
}


def missing_extra(error: ModuleNotFoundError, needed: str | None = None) -> str | None:
    """What to tell the user, or None if no extra has the package. `needed` is an extra that includes the others."""
    if error.name not in _EXTRAS:
        return None
    extra = needed or _EXTRAS[error.name]
    return f'this needs the "{extra}" extra. In a clone of Demur, run: pip install ".[{extra}]"'
