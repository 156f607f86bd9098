"""The `demur` command as a process of its own, forked from one that has done the imports.

Imports are most of what a service costs to start, and the tests start hundreds of services.
"""

import gc
import multiprocessing
import os
import tempfile

from demur.cli import main
from tests.support.network import LOOPBACK

_context = multiprocessing.get_context("forkserver")


def preload(*more):
    """It has an effect only before the first fork."""
    _context.set_forkserver_preload(["demur.cli", "demur.http.server", "demur.db.postgres", "uvloop", *more])


preload()


class Forked:
    """Leads a session of its own, and has the methods of `subprocess.Popen` that tests use."""

    def __init__(self, arguments, folder, env, log_path, host=LOOPBACK):
        self._process = _context.Process(target=_run, args=(arguments, folder, env, log_path, host))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()


def _run(arguments, folder, env, log_path, host):
    gc.freeze()  # A collection would copy every page that is shared with the parent.
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # so that TMPDIR is read again
    with log_path.open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    with host.entered():
        main(arguments)
