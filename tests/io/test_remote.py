import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

from heppr.errors import BadFileError
from heppr.io import InputFile, open_input, remote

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


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.lstrip("/")
        if server.failures > 0:
            server.failures -= 1
            self.send_error(503)
            return
        if not path.is_file():
            self.send_error(404)
            return
        data = path.read_bytes()
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")) if server.has_ranges else None
        data = data[int(wanted[1]) : int(wanted[2]) + 1] if wanted else data
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            server.sent.append(len(data))
            self.wfile.write(data)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def server(folder):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.folder, server.failures, server.has_ranges, server.sent = folder, 0, True, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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
