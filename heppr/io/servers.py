"""Single requests to a server, through fsspec, as in uproot."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Protocol
from urllib.parse import quote

import fsspec
from fsspec.asyn import sync

from heppr.errors import InputError
from heppr.io.faults import needing
from heppr.io.urls import protocol_of, shown

_RANGE_NOT_SATISFIABLE = 416
_PARTIAL_CONTENT = 206
_NO_HEAD = (400, 401, 403, 405, 501)


@dataclass(frozen=True)
class Version:
    """A state of a remote file. ``mark`` is its ETag or time, which two hosts of one file need not share."""

    size: int | None
    mark: str | None
    host: str = ""


@dataclass(frozen=True)
class Reply:
    """Bytes, and the state of the file that they are from."""

    data: bytes
    version: Version


class Server(Protocol):
    """A connection to the server of one file."""

    def version(self) -> Version:
        """The file's present state."""

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[Reply | BaseException]:
        """Ask at once for the bytes from each start to its stop. A server that knows no ranges sends the whole file."""


class HttpServer:
    """fsspec's own requests would log the URL, and they drop the headers that tell a replaced file."""

    def __init__(self, url: str, timeout: float) -> None:
        with needing("http", "aiohttp requests"):
            limits = import_module("aiohttp").ClientTimeout(sock_connect=timeout, sock_read=timeout)
            options = {"timeout": limits, "trust_env": True, "requote_redirect_url": False}
            self._system = fsspec.filesystem("http", client_kwargs=options, encoded=True)
        self._url = quote(url, safe="%/:?#[]@!$&'()*+,;=|")

    def version(self) -> Version:
        return sync(self._system.loop, self._version)

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[Reply | BaseException]:
        async def gather() -> list[Reply | BaseException]:
            return await asyncio.gather(*(self._get(*span) for span in ranges), return_exceptions=True)

        return sync(self._system.loop, gather)

    async def _version(self) -> Version:
        async with await self._ask("HEAD") as response:
            # A URL that is signed for GET is forbidden for HEAD.
            if response.status not in _NO_HEAD:
                response.raise_for_status()
                if (version := _version_in(response)).size is not None:
                    return version
        async with await self._ask("GET", Range="bytes=0-0") as response:
            response.raise_for_status()
            return _version_in(response)

    async def _get(self, start: int, stop: int) -> Reply:
        async with await self._ask("GET", Range=f"bytes={start}-{stop - 1}") as response:
            if response.status == _RANGE_NOT_SATISFIABLE:
                # The file has shrunk.
                return Reply(b"", Version(0, None))
            response.raise_for_status()
            return Reply(await response.read(), _version_in(response))

    async def _ask(self, method: str, **headers: str) -> Any:
        session = await self._system.set_session()
        url = self._system.encode_url(self._url)
        return await session.request(method, url, headers={"Accept-Encoding": "identity", **headers})


def _version_in(response: Any) -> Version:
    headers = response.headers
    size = headers.get("Content-Length", "") if headers.get("Content-Encoding", "identity") == "identity" else ""
    if response.status == _PARTIAL_CONTENT:
        size = headers.get("Content-Range", "").rpartition("/")[2]
    mark = headers.get("ETag", "").removeprefix("W/") or headers.get("Last-Modified")
    return Version(int(size) if size.isdecimal() else None, mark, f"{response.url.host}:{response.url.port}")


class FsspecServer:
    """XRootD, and any other protocol that fsspec knows."""

    def __init__(self, system: Any, name: str) -> None:
        self._system, self._name = system, name
        # A handle that is kept from an earlier read may be that of a file since replaced.
        self._system.invalidate_cache(self._name)

    def version(self) -> Version:
        facts = self._system.info(self._name)
        marks = (facts.get(key) for key in ("ETag", "etag", "mtime", "LastModified", "last_modified"))
        return Version(facts.get("size"), next((str(mark) for mark in marks if mark), None))

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[Reply | BaseException]:
        starts, stops = map(list, zip(*ranges, strict=True))
        answers = self._system.cat_ranges([self._name] * len(ranges), starts, stops)
        version = self.version()
        return [answer if isinstance(answer, BaseException) else Reply(answer, version) for answer in answers]


@cache
def _xrootd_system(protocol: str) -> Any:
    """fsspec's class of file system for ``root``, or for ``roots``, which is the same with encryption."""
    with needing("xrootd", "fsspec-xrootd"):
        from fsspec_xrootd import XRootDFileSystem
        from XRootD.client.filesystem import FileSystem

    class EncryptedFileSystem(XRootDFileSystem):
        protocol = "roots"

        def __init__(self, hostid: str, **options: Any) -> None:
            super().__init__(hostid, **options)
            # fsspec-xrootd opens files by the protocol above, but asks for their sizes through a client for root://.
            if not hasattr(self, "_myclient"):
                raise InputError("heppr cannot read roots:// with this version of fsspec-xrootd. Update heppr.")
            self._myclient = FileSystem(f"roots://{hostid}")

    return EncryptedFileSystem if protocol == "roots" else XRootDFileSystem


def connect(url: str, timeout: int) -> Server:
    """Choose the client for a URL, with the seconds of silence after which it gives up."""
    protocol = protocol_of(url)
    if protocol in ("http", "https"):
        return HttpServer(url, timeout)
    if protocol in ("root", "roots"):
        # fsspec knows only the first of XRootD's names, but splits the URLs of all alike.
        system_class = _xrootd_system(protocol)
        plain, name = fsspec.core.url_to_fs("root://" + url.partition("://")[2], timeout=timeout)
        return FsspecServer(system_class(hostid=plain.hostid, timeout=timeout), name)
    if protocol not in fsspec.available_protocols():
        raise InputError(
            f"{shown(url)} has the unknown protocol {protocol!r}. Use https://, http://, root:// or roots://."
        )
    return FsspecServer(*fsspec.core.url_to_fs(url))
