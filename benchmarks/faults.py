"""The long run under kills and database crashes: python -m benchmarks.faults, or make soak"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tests.support import chaos
from tests.support.postgres import Postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--crashes", type=int, default=5, help="of PostgreSQL")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for name, server, crashes in [("SQLite", None, 0), ("PostgreSQL", postgres, options.crashes)]:
            done, violations = chaos.run(Path(scratch, name), options.kills, server, crashes, options.seed)
            print(json.dumps({name: done | violations}, indent=2), flush=True)
            failed |= any(violations.values())
    sys.exit(failed)


if __name__ == "__main__":
    main()
