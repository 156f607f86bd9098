"""Callers that each send a text, wait for its answer, and send the next.

wrk stops after a time, with work in flight. These send a fixed number, so a server's CPU time is for just those.
"""

import asyncio
import json
import re
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit


async def send_all(url: str, texts: Sequence[str], callers: int) -> list[float]:
    """Returns each request's seconds. Raises unless every request was answered with success."""
    remaining, seconds = iter(texts), []
    await asyncio.gather(*(_call(url, remaining, seconds) for _ in range(callers)))
    return seconds


async def _call(url: str, texts: Iterator[str], seconds: list[float]) -> None:
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    start = f"POST {address.path or '/'} HTTP/1.1\r\nhost: {address.netloc}\r\ncontent-type: application/json\r\n"
    for text in texts:
        body, sent = json.dumps({"instances": [text]}), time.monotonic()
        writer.write(f"{start}content-length: {len(body)}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{url}: {answer}")
        seconds.append(time.monotonic() - sent)
    writer.close()
