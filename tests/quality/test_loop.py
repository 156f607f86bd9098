"""Round the loop: serve, review, export, retrain, replay, promote."""

import json

import numpy as np

from demur.bundle.folder import open_model
from tests.support.server import Server, wait_until
from tests.support.world import draw, review_all, send, write_world


def test_labels_from_production_mend_a_model_that_is_too_unsure(tmp_path, demur):
    rng, folder = np.random.default_rng(0), tmp_path / "models" / "claims"
    write_world(folder, "version = 1\naudit_rate = 1\naudits_per_day = 9000\n", slope=0.25)  # so no draw varies
    with Server(tmp_path) as server:
        api, database = server.api, ["--database", server.database]
        send(api, "claims", *draw(rng, 500))
        given = review_all(api, "claims")

        labels = tmp_path / "labels.csv"
        demur("export-labels", "claims", "--out", labels, "--context", *database)
        assert len(labels.read_text().splitlines()) == 1 + len(given) == 501
        demur("train", labels, "--label", "label", "--weight", "weight", "--recipe", "fast", "--out", folder)
        # The context holds the truth, and must not have become a feature.
        assert [f.name for f in open_model(folder / "2").bundle.manifest.features] == ["amount", "age", "plan"]

        replay = demur("replay", folder / "2", "--json", *database)
        figures = json.loads(replay.out)
        assert "some labels are older than version 2" in replay.err
        assert figures["recorded"]["reject_rate"] == api.read("/v1/models/claims/quality")["reject_rate"] > 0.85
        assert figures["replayed"]["reject_rate"] < 0.65
        assert figures["replayed"]["error_rate"]["upper"] < 0.2

        assert api.read("/v1/models/claims")["version"] == 1
        demur("promote", folder, 2)
        wait_until(lambda: api.read("/v1/models/claims")["version"] == 2)
        send(api, "claims", *draw(rng, 2000))

        def watched():
            report = api.read("/v1/models/claims/quality", version=2)
            return report["drift"]["decisions"] == 2000 and report

        report = wait_until(watched)
        assert abs(report["reject_rate"] - figures["replayed"]["reject_rate"]) < 0.1
        assert report["drift"]["status"] == "stable"
