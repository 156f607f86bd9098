"""The Dockerfile's steps for the service, replayed without a Docker engine: python -m benchmarks.image

A temporary folder stands for the root, and a new environment of the system's Python for the base image. It installs
from the package index. Then the image's command is started with its environment (and as its user, if root runs
this), and its health check is run.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.server import Client, free_port, wait_until

ROOT = Path(__file__).parents[1]
OWN_PATHS = re.compile(r"(?<![\w.])/(src|opt/demur|data|models)\b")


def replay(root: Path) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Returns the image's environment, and its CMD and HEALTHCHECK. The stages' paths do not overlap."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", root / "base"], check=True)
    python = root / "base" / "bin"
    environment, commands, folder = {"PATH": f"{python}:/usr/bin:/bin"}, {}, root
    index = {name: value for name, value in os.environ.items() if re.search("^PIP_|PROXY|CERT|^HOME$", name.upper())}
    stages = re.split(r"(?m)^(?=FROM )", (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", " "))
    lines = "".join(stage for stage in stages if not re.match(r"FROM .*learner\n", stage)).splitlines()
    for word, _, given in (line.partition(" ") for line in lines if line and not line.startswith("#")):
        moved = OWN_PATHS.sub(rf"{root}/\1", given.replace(":////", f":///{root}/"))
        if word == "WORKDIR":
            (folder := Path(moved)).mkdir(parents=True, exist_ok=True)
        elif word == "COPY" and "--from" not in given:
            *sources, target = (part for part in moved.split() if not part.startswith("--"))
            for source in sources:
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, folder / target)
        elif word == "RUN":
            own = moved if os.geteuid() == 0 else re.sub(r" -[og] \d+", "", moved)
            subprocess.run(own, shell=True, check=True, cwd=folder, env=environment | index, stdout=subprocess.DEVNULL)
        elif word == "FROM":
            shutil.rmtree(root / "src", ignore_errors=True)  # so that nothing can be imported from the sources
            folder = root
        elif word == "ENV":
            pairs = (pair.replace("$PATH", environment["PATH"]).split("=", 1) for pair in shlex.split(moved))
            environment |= dict(pairs)
        elif word in ("CMD", "HEALTHCHECK"):
            commands[word] = json.loads(given[given.index("[") :])
    return environment, commands


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, port, key = Path(scratch), free_port(), os.urandom(16).hex()
        root.chmod(0o755)
        environment, commands = replay(root)
        environment |= {"DEMUR_HOST": "127.0.0.1", "DEMUR_PORT": str(port), "DEMUR_ADMIN_KEY": key}
        user = {"user": 10001, "group": 10001, "extra_groups": []} if os.geteuid() == 0 else {}
        inside = {"env": environment, "cwd": root / "data", **user}

        def healthy() -> bool:
            return subprocess.run(commands["HEALTHCHECK"], stderr=subprocess.DEVNULL, **inside).returncode == 0

        assert not healthy()
        with subprocess.Popen(commands["CMD"], **inside) as service, Client(f"http://127.0.0.1:{port}", key) as api:
            try:
                wait_until(healthy, 120)
                for model in api.read("/v1/models")["models"]:
                    (decision,) = api.predict(model["name"], [model["example"]])
                    api.call("POST", "/v1/feedback", {"labels": [{"id": decision["id"], "label": model["classes"][0]}]})
                    for arguments in (
                        ["export-labels", model["name"], "--out", "labels.csv"],
                        ["replay", root / "models" / model["name"]],
                    ):
                        subprocess.run(["demur", *arguments], check=True, **inside)
                api.get("/review").raise_for_status()
            finally:
                service.terminate()
        assert service.returncode == 0
        packages = root / "opt" / "demur"
        assert not [name for name in ("torch", "polars") if list(packages.glob(f"lib/*/site-packages/{name}"))]
        size = sum(path.lstat().st_size for path in packages.rglob("*"))
        print(f"served, stopped with 0, and has no torch; the packages take {size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
