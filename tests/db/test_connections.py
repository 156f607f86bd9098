"""Which PostgreSQL connections are given up, and what is said when none can be made."""

from contextlib import closing

import psycopg
import pytest

from demur.db import connect
from demur.errors import DatabaseUnavailable
from tests.support.tcp_proxy import TcpProxy


def test_a_transaction_whose_server_goes_silent_ends_at_its_deadline(postgres):
    with TcpProxy(postgres.port) as proxy, closing(connect(proxy.url(postgres.new_database()))) as database:

        def go_silent():
            with database.transaction(write=True, seconds=0.3) as tx:
                tx.run("SELECT 1")
                proxy.silence_open_connections()
                tx.run("SELECT 2")

        with pytest.raises(DatabaseUnavailable):
            go_silent()
        assert database.read(lambda tx: tx.value("SELECT 7")) == 7


def test_a_frozen_replica_loses_its_locks_before_those_who_wait_give_up(postgres):
    with closing(connect(postgres.new_database())) as database:
        take_lock, taken = "SELECT 1 FROM pg_advisory_xact_lock(1)", []

        def freeze():
            with database.transaction(write=True, seconds=60) as frozen:
                frozen.run(take_lock)
                taken.append(database.write(lambda tx: tx.value(take_lock)))

        with pytest.raises(DatabaseUnavailable):
            freeze()
        assert taken == [1]


def test_a_service_does_not_keep_a_server_that_became_read_only(postgres):
    url = postgres.new_database()
    with closing(connect(url, connections=4)) as database:
        database.write(lambda tx: tx.run("SET default_transaction_read_only = on"))
        assert database.write(lambda tx: tx.value("SHOW transaction_read_only")) == "off"


def test_statements_are_prepared_on_a_direct_connection(postgres):
    url = postgres.new_database()
    with closing(connect(url)) as database, database.transaction(write=True) as tx:
        tx.run_script("CREATE TABLE numbers (n INTEGER)")
        for number in range(10):
            tx.insert("numbers", "n", [(number,)])
        assert tx.value("SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE ?", "INSERT%") == 1


@pytest.mark.parametrize(
    "rest",
    [
        "127.0.0.1:Xy7/Qr9+z@{server}/d",
        "{server}/Qr9@{server}",  # a password that begins with digits
        "demur:Xy7@Qr9@{server}/d?hostaddr=127.0.0.1",
        "demur:Xy7%Qr9@{server}/d",
        "demur:Xy7%ffQr9@{server}/d",
        "127.0.0.1:Xy7/Qr9?z@{server}/d",
        "127.0.0.1:Xy7Qr9/d",
        "demur;Xy7Qr9@{server}/postgres",
        "demur%3AXy7%22%20Qr9@{server}/postgres",
        "demur@{server}/d&password=Xy7'Qr9",
        "demur@{server}/d?password=Xy7&Qr9",
        "demur@{server}/d?password=Xy7&sslmode=Qr9",
        "demur@{server}/d?connect_timeout=2;Xy7",
    ],
)
def test_no_piece_of_a_password_is_printed_however_the_url_is_malformed(postgres, demur, rest):
    url = "postgresql://" + rest.format(server=f"127.0.0.1:{postgres.port}")
    message = demur("migrate", "--database", url, code=2).err
    assert "Xy7" not in message
    assert "Qr9" not in message
    assert any(cause in message for cause in ("write / as %2F", "does not exist", "invalid")), message


def test_a_search_path_needs_its_schema(postgres, demur):
    url = postgres.new_database() + "?options=-csearch_path%3Dqueue"
    assert "run CREATE SCHEMA first" in demur("migrate", "--database", url, code=2).err
    with psycopg.connect(url) as admin:
        admin.execute("CREATE SCHEMA queue")
    assert "it was at 0" in demur("migrate", "--database", url).out
