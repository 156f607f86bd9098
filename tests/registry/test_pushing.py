"""Pushing and pulling versions, through a running service."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from demur.bundle.files import to_files
from demur.bundle.manifest import GraphInput, GraphSpec, Manifest
from demur.client import Client
from demur.db import open_database
from demur.errors import Conflict, ManagedByFile, TooLarge
from demur.registry.pushed import uploads
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores
from tests.support.archives import digest_in, files_in, tar_of, zip_of
from tests.support.bundles import linear, number, onnx_model, write_bundle, write_claims
from tests.support.server import Server, free_port, wait_until

SURE = [9, "gold"]
_names = count()
once = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory):
    """Its models folder is empty at first."""
    with Server(tmp_path_factory.mktemp("server"), "--max-bundle-size", 40, database=new_database()) as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.url, retry_seconds=0, trust_env=False) as opened:
        yield opened


@pytest.fixture
def local(tmp_path):
    """A model's folder with a new name. For SURE, its version 1 says "good" and its version 2 says "bad"."""
    write_claims(folder := tmp_path / f"pushed-{next(_names)}")
    write_claims(folder, slope=-1)
    return folder


def post(api, name, content, status=200, **query):
    return api.call("POST", f"/v1/models/{name}/versions", status=status, content=content, params=query)


def rows(server, table):
    with closing(open_database(server.database)) as database:
        return database.read(lambda tx: tx.value(f"SELECT count(*) FROM {table}"))


def label(api, name):
    return api.predict(name, [SURE])[0]["label"]


def test_a_first_version_is_served_at_once_and_a_later_one_when_it_is_promoted(server, api, demur, local, monkeypatch):
    monkeypatch.setenv("DEMUR_URL", server.url)
    first = demur("push", local, "--note", "Première\0 & <b>")
    assert (first.out, label(api, local.name)) == ("1\n", "good")
    assert f"the newest is {local / '2'}" in first.err

    assert demur("push", local / "2").out == "2\n"
    listed = api.read(f"/v1/models/{local.name}/versions")["versions"]
    assert [(v["version"], v["source"], v["digest"], v["served"], v["note"]) for v in listed] == [
        (2, "pushed", digest_in(local / "2"), False, None),
        (1, "pushed", digest_in(local / "1"), True, "Première\0 & <b>"),
    ]
    assert label(api, local.name) == "good"

    chunks = rows(server, "upload_chunks")
    assert demur("push", local / "2", "--promote", "--note", "Better").out == "2\n"
    assert (label(api, local.name), rows(server, "upload_chunks")) == ("bad", chunks)
    revision = api.read(f"/v1/models/{local.name}/revisions")["revisions"][0]
    assert (revision["changes"], revision["note"]) == ({"version": 2}, "Better")


def test_other_replicas_and_a_restored_backup_serve_it_from_empty_folders(
    server, client, demur, tmp_path, new_database
):
    """Its graph fills several chunks and transactions."""
    graph = linear([[0, 1]])
    graph.doc_string = np.random.default_rng(0).bytes(1_300_000).hex()
    write_bundle(local := tmp_path / "wide", ("bad", "good"), [number("x")], graph)
    client.push("wide", local / "1")
    demur("backup", tmp_path / "backup.db", "--database", server.database)
    demur("restore", tmp_path / "backup.db", "--database", restored := new_database())

    with Server(tmp_path / "restored", database=restored) as other:
        assert other.api.predict("wide", [[9]])[0]["label"] == "good"
        (cached,) = other.folder.glob(f"demur-cache-*/{digest_in(local / '1')}/model.onnx")
        cached.write_bytes(b"damaged")
        pulled = demur("pull", "wide", "--out", tmp_path / "pulled", "--url", other.url)
        assert pulled.out == f"{tmp_path / 'pulled' / '1'}\n"
        assert files_in(tmp_path / "pulled" / "1") == files_in(local / "1")
        assert [path.name for path in (tmp_path / "pulled").iterdir()] == ["1"]


def test_pushes_at_once_to_two_replicas_get_one_number_for_each_bundle(server, local, tmp_path):
    with Server(tmp_path / "second", database=server.database) as second, ThreadPoolExecutor(4) as pool:
        sent = [
            pool.submit(post, replica.client(), local.name, pack(files_in(local / version)))
            for replica, pack in ((server, zip_of), (second, tar_of))
            for version in (("1", "2") if replica is server else ("2", "1"))
        ]
        one, two, two_again, one_again = (each.result()["version"] for each in sent)
        assert ({one, two}, one, two) == ({1, 2}, one_again, two_again)
        assert len(server.api.read(f"/v1/models/{local.name}/revisions")["revisions"]) == 1
        assert label(server.api, local.name) == label(second.api, local.name) == ("good" if one == 1 else "bad")


@once
def test_a_push_goes_on_from_the_folders_numbers_and_a_colliding_folder_is_reported(server, api, client, local, demur):
    folder = server.models / local.name
    shutil.copytree(local / "1", draft := local / "draft" / "1")
    draft.parent.rename(folder)  # It has no serving.toml, so its highest version is served.
    wait_until(lambda: api.get(f"/v1/models/{local.name}").is_success)
    assert (client.push(local.name, local / "2").version, label(api, local.name)) == (2, "good")
    assert [(v.version, v.source, v.served) for v in client.versions(local.name)] == [
        (2, "pushed", False),
        (1, "folder", True),
    ]
    assert files_in(client.pull(local.name, local.parent / "pulled")) == files_in(local / "1")
    assert client.change_settings(local.name, {"shadow": 2}).settings["shadow"] == 2

    def problem():
        return api.read("/v1/models")["problems"].get(local.name, "")

    assert write_claims(folder, slope=-2) == 2
    assert "another bundle was pushed as version 2; rename the folder to the free number 3" in wait_until(problem)
    demur("promote", folder, 2)
    wait_until(lambda: "serving.toml: version:" in problem())
    assert api.read(f"/v1/models/{local.name}")["version"] == 1
    assert "holds another bundle" in demur("pull", f"{local.name}/2", "--out", folder, "--url", server.url, code=2).err

    (folder / "serving.toml").write_text("version = 3")
    (folder / "2").rename(folder / "3")
    wait_until(lambda: not problem() and api.read(f"/v1/models/{local.name}")["version"] == 3)
    assert client.push(local.name, folder / "3").version == 3


@once
def test_a_model_whose_folder_is_gone_takes_its_served_version_before_any_other(server, api, client, add_model, local):
    shutil.rmtree(server.models / (name := add_model()))
    wait_until(lambda: api.get(f"/v1/models/{name}").status_code == 404)
    with pytest.raises(Conflict, match="a models folder that this replica does not have"):
        client.push(name, local / "2")
    assert (client.push(name, local / "1").version, label(api, name)) == (1, "good")


@once
def test_a_serving_toml_without_versions_governs_a_pushed_model_from_the_start(server, api, client, local):
    (server.models / local.name).mkdir()
    (server.models / local.name / "serving.toml").write_text('review_everything = true\nmanaged_by = "file"')
    wait_until(lambda: local.name in api.read("/v1/models")["failed"])
    assert client.push(local.name, local / "1").served
    assert client.revisions(local.name)[-1].changes == {"version": 1, "review_everything": True, "managed_by": "file"}
    with pytest.raises(ManagedByFile):
        client.push(local.name, local / "2", promote=True)
    assert [each.version for each in client.versions(local.name)] == [1]
    wait_until(lambda: local.name not in api.read("/v1/models")["failed"])


@once
def test_features_in_another_order_get_a_warning_in_the_push_and_in_the_list(server, client, demur, tmp_path):
    for where, names in ("a", "xy"), ("b", "yx"):
        write_bundle(tmp_path / where / "ordered", ("bad", "good"), list(map(number, names)), linear(np.eye(2)))
    client.push("ordered", tmp_path / "a" / "ordered" / "1")
    warning = 'version 2 reads "y", "x" where a list held "x", "y": callers that send lists must change'
    assert f"warning: {warning}" in demur("push", tmp_path / "b" / "ordered", "--promote", "--url", server.url).err
    served, earlier = client.versions("ordered")
    assert served.warnings == []
    assert earlier.warnings[0].startswith('version 1 reads "x", "y" where a list held "y", "x"')


def never_loaded(nodes, constants):
    """The archive of a bundle whose scores are its inputs plus what the nodes call "extra"."""
    graph = onnx_model([*nodes, helper.make_node("Add", ["x", "extra"], ["scores"])], {"x": 2}, 2, constants)
    return archive_of(graph)


def archive_of(graph):
    spec = GraphSpec(inputs=[GraphInput(name="x", dtype="float32", features=["a", "b"])], output="scores")
    manifest = Manifest(classes=("no", "yes"), link=Link.SOFTMAX, features=[number("a"), number("b")], graph=spec)
    calibration = Calibration(Scores(Link.SOFTMAX, np.zeros((0, 2))), np.zeros(0, dtype=np.int64))
    return tar_of(to_files(manifest, graph.SerializeToString(), calibration))


def hungry():
    one = numpy_helper.from_array(np.ones(1, np.float32))
    fill = helper.make_node("ConstantOfShape", ["shape"], ["many"], value=one)
    return never_loaded(
        [fill, helper.make_node("ReduceMax", ["many"], ["extra"], keepdims=0)], {"shape": [400_000_000]}
    )


def slow():
    def values(suffix):
        kinds = {"go": TensorProto.BOOL, "sum": TensorProto.FLOAT}
        return [helper.make_tensor_value_info(name + suffix, kind, []) for name, kind in kinds.items()]

    steps = [helper.make_node("Identity", ["go"], ["go_on"]), helper.make_node("Neg", ["sum"], ["sum_on"])]
    turn = helper.make_tensor_value_info("turn", TensorProto.INT64, [])
    body = helper.make_graph(steps, "body", [turn, *values("")], values("_on"))
    loop = helper.make_node("Loop", ["turns", "true", "zero"], ["extra"], body=body)
    return never_loaded([loop], {"turns": 10**15, "true": True, "zero": np.float32(0)})


def with_external_weights():
    weights = (graph := linear(np.eye(2))).graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="calibration.npz")
    return archive_of(graph)


@once
def test_a_bad_bundle_is_refused_with_its_cause_and_leaves_nothing(server, api, client, local, add_model):
    name = add_model("[targets]\nmax_class_error_rates = { bad = 0.1 }")
    files, before = files_in(local / "2"), [rows(server, table) for table in ("uploads", "bundles", "revisions")]
    for content, status, cause in [
        (b"{}", 422, "not a tar, tar.gz or zip archive"),
        (tar_of(files | {"model.onnx": b"other"}), 422, "model.onnx is damaged"),
        (with_external_weights(), 422, "onnxruntime cannot load the graph"),
        (hungry(), 422, "needs more than 512 MiB of memory"),
        (archive_of(linear(np.eye(2))), 422, "cannot serve the model's settings: targets.max_class_error_rates"),
        (tar_of(files | {"zeros": bytes(41 << 20)}, "gz"), 413, "larger than 40 MiB"),
        (iter([bytes(1 << 20)] * 41), 413, "larger than 40 MiB"),
    ]:
        assert cause in post(api, name, content, status, promote=True)["detail"]
    assert "cannot name a model" in post(api, "a%20b", tar_of(files), 422)["detail"]
    assert [rows(server, table) for table in ("uploads", "bundles", "revisions")] == before
    assert list(server.folder.glob("demur-cache-*/.draft-*")) == []
    assert label(api, name) == "good"


@once
def test_the_client_hears_that_a_huge_archive_is_too_large(client, tmp_path):
    with (tmp_path / "huge.tar").open("wb") as file:
        file.truncate(5 << 30)
    with pytest.raises(TooLarge, match="larger than 40 MiB"):
        client.push("huge", tmp_path / "huge.tar")


def test_a_bundle_that_never_finishes_loading_is_refused_while_the_service_answers(tmp_path):
    write_claims(tmp_path / "models" / "claims")
    with Server(tmp_path, "--trial-seconds", 1) as server, ThreadPoolExecutor(1) as pool:
        sent = pool.submit(post, server.client(), "claims", slow(), 422)
        wait_until(lambda: label(server.api, "claims") == "good" and sent.done())
        assert "took more than 1 s to load" in sent.result()["detail"]
        assert [child for worker in server.workers() for child in worker.children()] == []


def test_an_owner_pushes_under_the_keys_name_once_the_cache_can_be_written(tmp_path, local, demur, monkeypatch):
    (blocker := tmp_path / "file").touch()
    with Server(tmp_path, "--cache-dir", blocker / "cache") as server:
        key = demur("keys", "create", "ci", "--role", "owner", "--model", local.name, "--database", server.database)
        owner = server.client(key.out.strip())
        wait_until(lambda: owner.read("/v1/me")["name"] == "ci")
        refusal = post(owner, local.name, tar_of(files_in(local / "1")), 503)
        assert f"cannot write to {blocker / 'cache'}: Not a directory" in refusal["detail"]

        blocker.unlink()
        assert "key" in demur("push", local, "--url", server.url, code=2).err
        monkeypatch.setenv("DEMUR_KEY", key.out)
        demur("push", local, "--url", server.url)
        assert [version["by"] for version in owner.read(f"/v1/models/{local.name}/versions")["versions"]] == ["ci"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--url", "http://127.0.0.1:port"], "--url: "),
        (["--key", "clé"], "--key: "),
        (["--note", "\udce9"], "--note: "),
    ],
)
def test_an_option_that_cannot_be_sent_is_named(demur, local, options, cause):
    assert cause in demur("push", local, "--url", f"http://127.0.0.1:{free_port()}", *options, code=2).err


@once
def test_a_sender_who_leaves_half_way_leaves_no_file(server):
    with socket.create_connection(("127.0.0.1", server.port)) as sender:
        sender.sendall(b"POST /v1/models/half/versions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nhalf")
        wait_until(lambda: list(server.folder.glob("demur-cache-*/.draft-*")))
    wait_until(lambda: not list(server.folder.glob("demur-cache-*/.draft-*")))


def test_the_chunks_of_a_worker_that_died_are_removed_and_those_of_a_busy_one_stay(server, client, local):
    client.push(local.name, local / "1")
    with closing(open_database(server.database)) as database:
        dead, busy = database.write(uploads.begin), database.write(uploads.begin)
        for upload in dead, busy:
            database.write(uploads.append, upload, 0, "model.onnx", bytes(3 << 20))
        database.write(lambda tx: tx.run("UPDATE uploads SET touched_at = touched_at - 601 WHERE id <> ?", busy))

        def ids(query):
            return {each for (each,) in database.read(lambda tx: tx.run(query))}

        kept = ids("SELECT upload FROM pushed_versions") | {busy}
        wait_until(lambda: ids("SELECT id FROM uploads") == kept)
        assert ids("SELECT upload FROM upload_chunks") == kept


def test_a_replica_fetches_a_version_once_its_cache_works_again(tmp_path, local, postgres):
    url, blocker = postgres.new_database(), tmp_path / "blocker"
    blocker.write_text("")
    with (
        Server(tmp_path / "a", database=url) as a,
        Server(tmp_path / "b", "--cache-dir", blocker / "cache", database=url) as b,
        Client(a.url) as client,
    ):
        client.push(local.name, local / "1")
        wait_until(lambda: "cannot write" in b.api.read("/v1/models")["problems"].get(local.name, ""))
        blocker.unlink()
        wait_until(lambda: b.api.get(f"/v1/models/{local.name}").is_success)
