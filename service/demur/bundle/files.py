"""A bundle as files: manifest.json, calibration.npz and, if it has a graph, model.onnx."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from demur.archives.contents import MANIFEST as MANIFEST
from demur.bundle.bundle import Bundle
from demur.bundle.manifest import CONTENT_FORMAT, FORMAT, Manifest
from demur.bundle.runtimes import load_runtime
from demur.bundle.runtimes.tabular import GRAPH
from demur.errors import BundleError, DemurError, first_problem, show
from demur.rejection.calibration import Calibration
from demur.rejection.correction import Correction
from demur.rejection.scores import Scores, fits

CALIBRATION = "calibration.npz"


def to_files(
    manifest: Manifest, onnx: bytes | None, calibration: Calibration, others: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """The same parts always give the same bytes. `others` are the files that texts and pictures need."""
    arrays = io.BytesIO()
    np.savez_compressed(arrays, **_arrays(calibration))
    files = {CALIBRATION: arrays.getvalue()} | ({} if onnx is None else {GRAPH: onnx}) | dict(others or {})
    digests = {name: _sha256(content) for name, content in files.items()}
    return files | {MANIFEST: manifest_file(manifest.model_copy(update={"sha256": digests}))}


def manifest_file(manifest: Manifest) -> bytes:
    """It names the lowest format that holds it, so that earlier releases can read as many bundles as possible."""
    is_later = manifest.content_features or manifest.no_model or manifest.added_classes or manifest.is_learnt
    return _manifest_text(manifest.model_copy(update={"format": CONTENT_FORMAT if is_later else FORMAT})).encode()


def read_bundle(folder: Path) -> Bundle:
    """Load, check and warm one version's folder. Every failure is a `BundleError` that names the folder."""
    try:
        manifest_bytes = _read(folder / MANIFEST)
        manifest = parse_manifest(manifest_bytes)
        runtime = load_runtime(manifest, lambda name: _read_checked(folder / name, manifest))
        calibration = _parse_calibration(_read_checked(folder / CALIBRATION, manifest), manifest)
        # The manifest holds the other files' digests, so its own stands for the whole bundle.
        return Bundle(manifest, runtime, calibration, _sha256(manifest_bytes))
    except DemurError as error:
        raise BundleError(f"{folder}: {error}") from error


def read_manifest(folder: Path) -> Manifest:
    """Read a version's manifest without loading its graph. Raises `BundleError`."""
    return parse_manifest(_read(folder / MANIFEST))


def _manifest_text(manifest: Manifest) -> str:
    """A line per key and per feature: short enough to read, and to compare between versions."""
    document = manifest.model_dump(mode="json")
    features = ",\n".join(f"    {json.dumps(feature)}" for feature in document.pop("features"))
    keys = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in document.items())
    return f'{{\n{keys}  "features": [\n{features}\n  ]\n}}\n'


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"cannot read {path.name}: {error.strerror}") from None


def _read_checked(path: Path, manifest: Manifest) -> bytes:
    content = _read(path)
    if _sha256(content) != manifest.sha256.get(path.name):
        raise BundleError(f"{path.name} is damaged or was changed: it does not match its digest in {MANIFEST}")
    return content


def parse_manifest(content: bytes) -> Manifest:
    try:
        document = json.loads(content)
        if isinstance(document, dict) and document.get("format") not in (FORMAT, CONTENT_FORMAT):
            found = show(document.get("format"))
            known = f"formats {FORMAT} and {CONTENT_FORMAT}"
            raise BundleError(f"{MANIFEST} has format {found}, and this release of Demur reads {known}")
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise BundleError(f"{MANIFEST}: {first_problem(error.errors())}") from None
    except (ValueError, RecursionError) as error:
        raise BundleError(f"{MANIFEST} is not JSON: {error}") from None


def _arrays(calibration: Calibration) -> dict[str, Any]:
    arrays: dict[str, Any] = {"scores": calibration.scores.raw, "labels": calibration.labels}
    if calibration.novel is not None and calibration.novel.any():
        arrays["novel"] = calibration.novel
    if calibration.repeated is not None:
        arrays["repeated"] = calibration.repeated
    if correction := calibration.scores.correction:
        arrays |= {name: value for name, value in vars(correction).items() if value is not None}
    return arrays


def _parse_calibration(content: bytes, manifest: Manifest) -> Calibration:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            raw, labels = arrays["scores"].astype(np.float64), arrays["labels"].astype(np.int64)
            novel, repeated = (arrays[name].astype(bool) if name in arrays else None for name in ("novel", "repeated"))
            correction = _parse_correction(arrays) if manifest.is_corrected else None
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise BundleError(f"cannot read {CALIBRATION}: {error}") from None
    classes = manifest.scored_classes
    shapes_agree = labels.ndim == 1 and raw.shape == (len(labels), manifest.score_width)
    flags_agree = all(flags is None or flags.shape == labels.shape for flags in (novel, repeated))
    extras_agree = flags_agree and (correction is None or correction.fits(classes))
    if not (shapes_agree and extras_agree and fits(manifest.link, raw).all() and np.isin(labels, range(classes)).all()):
        raise BundleError(f"{CALIBRATION} does not fit the classes, link and calibrator in {MANIFEST}")
    shares = None if manifest.class_shares is None else np.array(manifest.class_shares)
    return Calibration(Scores(manifest.link, raw, correction), labels, shares, novel, repeated)


def _parse_correction(arrays: Mapping[str, Any]) -> Correction:
    knots, heights = (arrays[name].astype(np.float64) if name in arrays else None for name in ("knots", "heights"))
    line = arrays["intercepts"].astype(np.float64), float(arrays["slope"]), float(arrays["floor"])
    return Correction(*line, knots, heights)
