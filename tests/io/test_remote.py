import base64
import logging
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import traceback
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
import web

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, find_files, list_contents, open_input, read_histogram, remote, remote_stamp

VALUES = np.random.default_rng(3).random(4000)
NAMES = ["tree.root", "ntuple.root", "a.parquet", "a.h5", "a.npz", "a.csv.gz"]


@pytest.fixture(autouse=True)
def direct_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0, 0))


@pytest.fixture(scope="module")
def folder():
    # Not under pytest's own folder, which a server that drops its privileges cannot enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        with uproot.recreate(folder / "tree.root") as tree, uproot.recreate(folder / "ntuple.root") as ntuple:
            tree.mktree("events", {"x": "f8", "unread": "f8"})
            for piece in np.split(VALUES, 40):
                tree["events"].extend({"x": piece, "unread": piece})
            ntuple["events"] = {"x": VALUES}
        pd.DataFrame({"x": VALUES}).to_parquet(folder / "a.parquet")
        pd.DataFrame({"x": VALUES}).to_csv(folder / "a.csv.gz", index=False)
        np.savez(folder / "a.npz", x=VALUES)
        with h5py.File(folder / "a.h5", "w") as file:
            file["x"] = VALUES
        yield folder


@pytest.fixture
def server(folder):
    with web.serving(folder) as started:
        yield started


@pytest.mark.parametrize("name", NAMES)
def test_http(server, read, same, name):
    same(read(f"{server.url}/{name}", ["x"], parts=2)["x"], VALUES)


def test_only_wanted_branches_travel(server, read, folder):
    read(f"{server.url}/tree.root", ["x"])
    assert sum(server.sent) < 0.6 * (folder / "tree.root").stat().st_size


def test_server_without_ranges(server, read, same):
    server.has_ranges = False
    same(read(f"{server.url}/tree.root", ["x"])["x"], VALUES)
    assert len(server.sent) == 1


def test_faults_that_pass_and_faults_that_last(server):
    server.failures = 3
    with open_input(InputFile(f"{server.url}/tree.root")) as reader:
        server.failures = 3
        assert np.array_equal(next(reader.chunks(["x"])).columns["x"], VALUES)
        server.failures = 10**6
        with pytest.raises(BadFileError, match=r"Cannot reach .*tree\.root: 503"):
            next(reader.chunks(["x"]))


def test_missing_remote_file(server):
    with pytest.raises(BadFileError, match=r"gone\.root: the server has no such file"):
        open_input(InputFile(f"{server.url}/gone.root"))


def test_a_signed_url_arrives_unchanged(server, read, same):
    server.has_head = False
    query = "authz=zteos64:a%2Fb%3D+c/d%7E::e&v=1"
    (file,) = find_files([f"{server.url}/tree.root:events?{query}".replace("://", "://me:p%40ss@")], Path(), None)
    same(read(file, ["x"])["x"], VALUES)
    assert set(server.asked) == {(f"/tree.root?{query}", f"Basic {base64.b64encode(b'me:p@ss').decode()}")}


@pytest.mark.parametrize("name", [*NAMES, "gone.root"])
def test_no_error_or_log_holds_a_secret(server, tmp_path, folder, caplog, name):
    caplog.set_level(logging.DEBUG)
    secret = "made-up".upper()
    file = InputFile(f"{server.url}/{name}?authz=eos:{secret}".replace("://", f"://me:{secret}@"))

    def fail(function, *arguments):
        with pytest.raises(InputError, match=name) as caught:
            function(*arguments)
        assert caught.value.__cause__ is caught.value.__context__ is None
        assert secret not in repr(caught.value) + "".join(traceback.format_exception(caught.value)) + caplog.text

    fail(lambda: open_input(file).chunks(["absent"]))
    fail(read_histogram, file, "absent")
    fail(open_input, InputFile(file.path.replace("http", "htp")))
    server.folder = tmp_path
    for content in (b"", b"\xff" * 99):
        (tmp_path / name).write_bytes(content)
        fail(open_input, file)
    server.failures = 10**6
    fail(open_input, file)
    fail(list_contents, file.path.replace(name, f"{name}.root"))


@pytest.mark.parametrize(("mark", "extra"), [("ETag", b""), ("Last-Modified", b""), (None, b"longer")])
def test_a_file_replaced_during_the_read(server, folder, tmp_path, mark, extra):
    server.folder, server.mark = tmp_path, mark
    path, file = Path(shutil.copy(folder / "tree.root", tmp_path)), InputFile(f"{server.url}/tree.root")
    before = remote_stamp(file)
    assert remote_stamp(InputFile(f"{file.path}?token=new")) == before
    with open_input(file) as reader:
        path.write_bytes(path.read_bytes()[:-1] + b"!" + extra)
        with pytest.raises(InputError, match="was replaced") as caught:
            list(reader.chunks(["x"]))
    assert not isinstance(caught.value, BadFileError)
    assert remote_stamp(file) not in (before, None) if mark else before is None
    assert remote_stamp(InputFile(f"{server.url}/gone.root")) is None


@pytest.mark.parametrize("header", ["7", formatdate(1007, usegmt=True)])
def test_retry_after(server, monkeypatch, header):
    pauses = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=pauses.append, time=lambda: 1000))
    server.failures, server.retry_after = 5, header
    open_input(InputFile(f"{server.url}/tree.root")).close()
    assert pauses == [7] * 5
    server.failures, server.retry_after = 1, "3600"
    with pytest.raises(BadFileError, match="asks to wait 3600 s"):
        open_input(InputFile(f"{server.url}/tree.root"))
    assert len(pauses) == 5


def test_a_stalled_server_is_asked_only_twice(server, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.3)
    server.stall = threading.Event()
    try:
        with pytest.raises(BadFileError, match="was silent"):
            open_input(InputFile(f"{server.url}/tree.root"))
    finally:
        server.stall.set()
    assert len(server.asked) <= 2


def test_refused_connection():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(BadFileError, match=r"Cannot reach .*Cannot connect"):
            open_input(InputFile(f"http://127.0.0.1:{reserved.getsockname()[1]}/a.root"))


@pytest.fixture(scope="module")
def xrootd(folder):
    pytest.importorskip("XRootD")
    if not (program := shutil.which("xrootd")):
        pytest.skip("XRootD is not installed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        config = Path(scratch, "xrootd.cfg")
        config.write_text(
            f"all.export {folder} r/o\nall.adminpath {scratch}\nall.pidpath {scratch}\nxrd.allow host localhost\n"
        )
        # XRootD will not serve as the superuser, and has this option to become someone else.
        user = ["-R", "nobody"] if os.geteuid() == 0 else []
        command = [program, "-c", config, "-p", str(port), "-I", "v4", *user]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                for _ in range(200):
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.05)
                else:
                    pytest.fail("The XRootD server did not start")
                yield f"root://127.0.0.1:{port}/{folder}"
            finally:
                process.kill()


def test_xrootd(xrootd, read, same):
    for name in NAMES:
        same(read(f"{xrootd}/{name}", ["x"], parts=2)["x"], VALUES)
    with pytest.raises(BadFileError, match=r"gone\.root"):
        open_input(InputFile(f"{xrootd}/gone.root"))


def test_xrootd_with_a_token_and_a_replaced_file(xrootd, folder, read, same):
    path = Path(shutil.copy(folder / "tree.root", folder / "changing.root"))
    file = InputFile(f"{xrootd}/changing.root?authz=eos:MADEUP")
    before = remote_stamp(file)
    with open_input(file) as reader:
        shutil.copy(folder / "ntuple.root", folder / "new.root").replace(path)
        with pytest.raises(InputError, match=r"changing\.root was replaced"):
            list(reader.chunks(["x"]))
    assert remote_stamp(file) not in (before, None)
    same(read(file, ["x"])["x"], VALUES)
    with pytest.raises(BadFileError, match=r"gone\.root") as caught:
        open_input(InputFile(file.path.replace("changing", "gone")))
    assert "MADEUP" not in str(caught.value)


def test_xroot_is_another_name_for_root(xrootd, read, same):
    same(read(f"x{xrootd}/tree.root", ["x"])["x"], VALUES)
    assert len(find_files([f"{xrootd}/tree.root", f"x{xrootd}/tree.root"], Path(), None)) == 1


@pytest.mark.parametrize("protocol", ["roots", "xroots"])
def test_roots_is_not_read_without_encryption(xrootd, protocol):
    with pytest.raises(BadFileError, match=r"Cannot reach .*TLS"):
        open_input(InputFile(f"{xrootd}/tree.root".replace("root", protocol, 1)))


@pytest.mark.parametrize("pattern", ["*.root", "tre[de].root", "tre?.root", "*/tree.root?authz=eos:MADEUP"])
def test_a_glob_in_a_url_is_no_bad_file(xrootd, server, pattern):
    for url in (xrootd, server.url):
        with pytest.raises(InputError, match="Wildcards in a URL are not expanded") as caught:
            open_input(InputFile(f"{url}/{pattern}"))
        assert not isinstance(caught.value, BadFileError)
        assert "MADEUP" not in str(caught.value)
