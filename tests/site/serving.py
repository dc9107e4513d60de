"""A built site on this machine, under a path as on GitHub Pages, with the stand-ins behind it."""

import contextlib
import functools
import http.server
import threading

from tests.site import host
from website import lite, pyodide


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        if self.path != host.PATH:
            return self.send_error(404)
        answer = self.server.host.answer(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve(site):
    """Add the stand-ins to an offline site, and give its address."""
    host.write_wheels(runtime := site / "course" / lite.PYODIDE)
    pyodide.write_lock(runtime, {})
    handler = functools.partial(_Handler, directory=site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.host = host.Host()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        finally:
            server.shutdown()
