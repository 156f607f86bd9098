"""The CPU time that it takes to store a batch in SQLite, with and without groups, for docs/figures.

python -m benchmarks.groups_cost
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.splits import markdown
from demur.bundle.folder import open_model
from demur.bundle.settings import Settings
from demur.db import open_database
from demur.predict import recording
from demur.predict.grouping import Grouper
from demur.predict.recording import StoredRule
from demur.quality.doubts import of_calibration
from demur.reviews.audits import Auditor
from tests.support.store import ACCEPTED, StoredModel, new_request
from tests.support.world import draw, write_world

FIELDS = {"none": [], "a category": ["plan"], "a category, a number and a context's field": ["plan", "age", "region"]}
SIZES, TURNS = (1, 32, 1000), 200


def measure(folder: Path, database, size: int) -> list[float]:
    """The median microseconds for each choice of fields, which take turns."""
    model, bundle = open_model(folder), StoredModel(database, f"m{size}").bundle
    instances, auditor = draw(np.random.default_rng(0), size)[0], Auditor(of_calibration(model))
    values, contexts = model.bundle.runtime.prepare(instances).values, [{"region": f"r{i % 20}"} for i in range(size)]
    request = new_request("", StoredRule.of(bundle.id, "{}", "{}"), [ACCEPTED] * size, instances, contexts)

    def store(fields: list[str]) -> float:
        settings, grouper = Settings(group_by=fields), Grouper(model.bundle.manifest, fields)
        started = time.thread_time()
        if fields:
            grouper.name_groups([request], values)
        database.write(recording.record, bundle, settings, [request], time.time(), 0, auditor)
        return 1e6 * (time.thread_time() - started)

    return np.median([list(map(store, FIELDS.values())) for _ in range(TURNS)], axis=0).tolist()


def main() -> None:
    with tempfile.TemporaryDirectory() as name, closing(open_database(f"sqlite:///{name}/demur.db")) as database:
        write_world(folder := Path(name, "m"))
        columns = [measure(folder, database, size) for size in SIZES]
    rows = [[name, *(f"{each:,.0f} µs" for each in own)] for name, *own in zip(FIELDS, *columns, strict=True)]
    print(markdown(["`group_by`", *(f"a batch of {size:,}" for size in SIZES)], rows))


if __name__ == "__main__":
    main()
