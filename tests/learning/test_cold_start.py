"""From `demur create` to an automatic promotion, through `demur serve --learn`."""

import psutil

from tests.support.learning import Learning
from tests.support.server import Server, wait_until

SETTINGS = """
version = 1
policy = { max_error_rate = 0.05 }
live = true
audit_rate = 0.2
[learning]
every_labels = 100
promote = "auto"
"""


def test_a_created_model_earns_the_right_to_answer(demur, tmp_path):
    demur("create", tmp_path / "models" / "claims", "--classes", "bad,good", "--number", "amount")
    (tmp_path / "models" / "claims" / "serving.toml").write_text(SETTINGS)
    with Server(tmp_path, "--learn", fresh=True) as server:
        model = Learning(server, "claims")
        assert {each["reason"] for each in model.traffic(100, good_from=2)} == {"no_model"}
        wait_until(lambda: model.states() == [(2, "shadow")], 180)
        assert {each["reason"] for each in model.traffic(60, good_from=2)} == {"no_model"}
        wait_until(lambda: model.states() == [(2, "promoted")])

        assert [each["label"] for each in server.api.predict("claims", [[-4.0], [0.0], [5.0]])] == [
            "bad",
            "bad",
            "good",
        ]
        assert server.api.read("/v1/models/claims/quality")["live"]["state"] == "holding"
        assert model.steps() == [{"shadow": 2}, {"version": 2, "shadow": None}]
        (learner,) = psutil.Process(server.process.pid).children()
        server.process.kill()
        wait_until(lambda: not learner.is_running() or learner.status() == psutil.STATUS_ZOMBIE)
