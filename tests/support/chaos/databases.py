"""A PostgreSQL primary with a synchronous standby, and a free host for the standby after the next failover."""

from tests.support.chaos import clock
from tests.support.postgres import Postgres
from tests.support.server import free_port

_SETTINGS = {"synchronous_standby_names": "*", "wal_keep_size": "128MB", "wal_retrieve_retry_interval": "200ms"}


class Databases:
    def __init__(self, stack, hosts):
        """`stack` ends the servers. There are three `hosts`, and the URL names them all."""
        self.hosts, self._stack, self._places = hosts, stack, [(host, free_port()) for host in hosts]
        self.primary = self._start(self._places[0])
        name = self.primary.new_database().rpartition("/")[2]
        self.url = f"postgresql://demur@{','.join(f'{host.address}:{port}' for host, port in self._places)}/{name}"
        for setting, value in _SETTINGS.items():
            self.primary.execute(f"ALTER SYSTEM SET {setting} = '{value}'")
        self.primary.execute("SELECT pg_reload_conf()")
        self._add_standby()

    def promote(self):
        """Nothing commits on the new primary until it has a standby too. The old one is left as it is."""
        self.standby.promote()
        self.primary = self.standby
        self._add_standby()

    def await_standby(self):
        caught_up = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        clock.wait_for("the standby", lambda: self.primary.execute(caught_up))

    def _add_standby(self):
        following = self._places.index((self.primary.host, self.primary.port)) + 1
        self.standby = self._start(self._places[following % len(self._places)], self.primary)
        self.await_standby()

    def _start(self, place, standby_of=None):
        return self._stack.enter_context(Postgres(standby_of, host=place[0], port=place[1]))
