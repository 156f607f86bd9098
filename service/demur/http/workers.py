"""Running uvicorn's server in this process, or in workers that are replaced when they die or hang."""

import sys
from contextlib import suppress

from uvicorn import Config, Server
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess


def run(config: Config) -> None:
    """As `uvicorn.run`, which takes no other supervisor."""
    if config.workers > 1:
        with suppress(KeyboardInterrupt):
            _Supervisor(config, [config.bind_socket()]).run()
        return
    server = Server(config)
    with suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(STARTUP_FAILURE)


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        """uvicorn's parent keeps the worker's end of the health check's pipe open too. So when a worker dies during
        a check, the pipe does not end, and the parent would wait for the whole time limit.
        """
        for process in self.processes:
            process.child_conn.close()
        super().keep_subprocess_alive()
