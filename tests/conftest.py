import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # some tests import onnxruntime before Demur does
# The tests' processes keep every core busy, so the threads of numpy and torch would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gc

from hypothesis import HealthCheck, settings

from tests.support.server import Server

gc.set_threshold(50_000, 20, 100)  # With torch imported, one full collection takes half a second.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

Server.may_fork = True

pytest_plugins = ["tests.support.cli", "tests.support.fixtures"]
