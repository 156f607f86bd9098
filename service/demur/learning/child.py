"""Running one training in a process of its own. It alone needs torch, and its memory goes when it ends."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from demur.learning.job import JOB, RESULT, Job, JobResult

_MOST_HOURS = 6
_NICENESS = 10


async def run(job: Job, folder: Path) -> JobResult:
    """`folder` holds the rows, and gets the bundle. The child ends when this process does, or is cancelled."""
    settings = job.settings.model_copy(update={"webhooks": ()})  # Their URLs may hold tokens.
    await asyncio.to_thread((folder / JOB).write_text, job.model_copy(update={"settings": settings}).model_dump_json())
    command = sys.executable, "-P", "-m", "demur_training.learning", str(folder)
    # The child waits for the end of its input. In a group of its own, it does not get a terminal's Ctrl-C.
    child = await asyncio.create_subprocess_exec(*command, stdin=asyncio.subprocess.PIPE, process_group=0)
    try:
        with suppress(OSError):  # A service on this machine comes first. Only threads that start later inherit this.
            os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
        status = await asyncio.wait_for(child.wait(), _MOST_HOURS * 3600)
    except TimeoutError:
        return JobResult(failure=f"it took more than {_MOST_HOURS} hours")
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if status == -signal.SIGKILL:
        return JobResult(failure="its process was killed, perhaps for want of memory")
    if status:
        return JobResult(failure=f"its process ended with the status {status}")
    return JobResult.model_validate_json(await asyncio.to_thread((folder / RESULT).read_bytes))
