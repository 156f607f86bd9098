"""Hosts in network namespaces of their own, joined by a switch that can drop their packets. It needs root on Linux.

The namespaces have no names and no route out. They go when this process and those that it started in them have ended.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

NEEDS = "network namespaces need Linux, root, and the programs ip and nft"

_NEW_NETWORK = 0x40000000  # CLONE_NEWNET
_OWN = Path("/proc/thread-self/ns/net")


class Host(NamedTuple):
    address: str
    namespace: str | None = None  # its path

    @contextmanager
    def entered(self):
        """Moves this thread there. The sockets, threads and processes that it makes in the block stay there."""
        with ExitStack() as stack:
            if self.namespace:
                stack.enter_context(_coming_back())
                with Path(self.namespace).open() as namespace:
                    _call("setns", namespace.fileno(), _NEW_NETWORK)
            yield


LOOPBACK = Host("127.0.0.1")


def is_possible():
    return sys.platform == "linux" and os.geteuid() == 0 and all(map(_program, ("ip", "nft")))


class Network:
    def __init__(self):
        self.hosts, self.dropped_packets = [], 0
        self._namespaces, self._tables = [], count()

    def __enter__(self):
        self._switch = self._new_host("")
        _run(self._switch, "ip", "-batch", "-", script="link add switch up type bridge")
        return self

    def __exit__(self, *_):
        for namespace in self._namespaces:
            os.close(namespace)

    def add_host(self):
        number = len(self.hosts) + 1
        self.hosts.append(host := self._new_host(f"192.0.2.{number}"))  # These addresses are never routed.
        cable = f"link add port{number} up master switch type veth peer name eth0 netns {host.namespace}"
        _run(self._switch, "ip", "-batch", "-", script=cable)
        setup = f"address add {host.address}/24 dev eth0\nlink set eth0 up\nlink set lo up"
        _run(host, "ip", "-batch", "-", script=setup)
        return host

    @contextmanager
    def dropping(self, senders, receivers, percent=100, both_ways=True):
        """Drops this share of the packets at random. Neither end is told."""
        table, chance = f"bridge fault{next(self._tables)}", f"numgen random mod 100 < {percent}" * (percent < 100)
        ends = ["{" + ", ".join(host.address for host in hosts) + "}" for hosts in (senders, receivers)]
        script = [f"add table {table}", f"add counter {table} dropped"]
        script += [f"add chain {table} passing {{ type filter hook forward priority 0; }}"]
        for source, target in dict.fromkeys([tuple(ends), tuple(reversed(ends))][: 1 + both_ways]):
            script += [
                f"add rule {table} passing ip saddr {source} ip daddr {target} {chance} counter name dropped drop"
            ]
        _run(self._switch, "nft", "-f", "-", script="\n".join(script))
        try:
            yield
        finally:
            listed = json.loads(_run(self._switch, "nft", "--json", f"list counter {table} dropped"))
            self.dropped_packets += listed["nftables"][-1]["counter"]["packets"]
            _run(self._switch, "nft", f"delete table {table}")

    def _new_host(self, address):
        with _coming_back():
            _call("unshare", _NEW_NETWORK)
            self._namespaces.append(os.open(_OWN, os.O_RDONLY))
        return Host(address, f"/proc/{os.getpid()}/fd/{self._namespaces[-1]}")


@contextmanager
def _coming_back():
    with _OWN.open() as own:
        try:
            yield
        finally:
            _call("setns", own.fileno(), _NEW_NETWORK)


def _call(name, *arguments):
    """Python has these two calls only from 3.12 on."""
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def _program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


def _run(host, program, *arguments, script=None):
    assert host.namespace, "the machine's own network is never changed"
    with host.entered():
        command = [_program(program), *arguments]
        return subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
