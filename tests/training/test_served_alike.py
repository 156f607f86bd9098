"""From a table to a running service: a request gets the decision that `demur predict` gives its row."""

import datetime as dt

import numpy as np
import pytest

from tests.support.cli import write_csv
from tests.support.server import Server

RNG = np.random.default_rng(0)


def claims(count, year):
    """Suspect if filed at a weekend and not urgent."""
    days = [dt.date(year, 1, 1) + dt.timedelta(days=int(day)) for day in RNG.integers(0, 365, count)]
    flags = (RNG.random(count) < 0.3).tolist()
    return [
        [d, urgent, "suspect" if d.weekday() >= 5 and not urgent else "fine"]
        for d, urgent in zip(days, flags, strict=True)
    ]


def save(path, rows):
    written = [[f"{day:%d/%m/%Y}", "Yes" if urgent else "No", label] for day, urgent, label in rows]
    return write_csv(path, ["filed", "urgent", "label"], written)


def test_later_dates_and_booleans_are_decided_alike_and_each_version_keeps_its_calibration(demur, tmp_path):
    models, later = tmp_path / "models", claims(60, 2026)
    table = save(tmp_path / "past.csv", claims(600, 2023))
    demur("train", table, "--label", "label", "--recipe", "fast", "--out", models / "claims")
    offline = demur("predict", models / "claims", save(tmp_path / "later.csv", later)).rows
    assert [row["label"] for row in offline] == [label for *_, label in later]

    # Two sets of weights of a model that runs elsewhere; the second gives its classes the other way round.
    for header in ("ab", "ba"):
        scores = write_csv(tmp_path / "s.csv", [*header, "label"], [[4.5, 0, header[0]], [0, 4.5, header[1]]])
        demur("import", "--calibration", scores, "--label", "label", "--link", "softmax", "--out", models / "posts")

    with Server(tmp_path) as server:
        online = server.api.predict("claims", [{"filed": str(day), "urgent": urgent} for day, urgent, _ in later])
        described = server.api.read("/v1/models/claims")
        by_version = [server.api.predict(f"posts/versions/{version}", [[9, 0]])[0]["label"] for version in (1, 2)]
    assert [d["label"] for d in online] == [row["label"] for row in offline]
    assert [d["confidence"] for d in online] == pytest.approx([float(row["confidence"]) for row in offline])
    assert [feature["type"] for feature in described["features"]] == ["date", "boolean"]
    assert by_version == ["a", "b"]
