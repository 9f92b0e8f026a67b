"""A web server on the loopback address, which can be told to misbehave."""

import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.partition("?")[0].lstrip("/")
        server.asked.append((self.path, self.headers.get("Authorization")))
        if server.stall:
            server.stall.wait()
            return
        if self.command == "HEAD" and not server.has_head:
            self.send_error(403)
            return
        if server.failures > 0:
            server.failures -= 1
            self.send_response(503, f"Busy with {self.path}")
            if server.retry_after:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()
            return
        if not path.is_file():
            self.send_error(404)
            return
        data = whole = path.read_bytes()
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")) if server.has_ranges else None
        data = data[int(wanted[1]) : int(wanted[2]) + 1] if wanted else data
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(data)))
        if wanted:
            self.send_header("Content-Range", f"bytes {wanted[1]}-{wanted[2]}/{len(whole)}")
        if server.mark:
            self.send_header(server.mark, str(zlib.crc32(whole)))
        self.end_headers()
        if self.command == "GET":
            server.sent.append(len(data))
            self.wfile.write(data)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(folder):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.folder, server.failures, server.has_ranges, server.sent = folder, 0, True, []
        server.asked, server.stall, server.has_head, server.retry_after, server.mark = [], None, True, None, "ETag"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
