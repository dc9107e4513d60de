"""Prove that `minitensor learn` works outside the checkout, from a wheel and from a git URL.

Each is installed in a new environment, starts a real JupyterLab, and runs the first lesson.
"""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FIRST_LESSON = "00_tour/tour.ipynb"


def check(requirement: str, scratch: Path) -> None:
    """Install one requirement, and use it as a learner would."""
    scratch.mkdir()
    subprocess.run(["uv", "venv", "-q", scratch / "env"], check=True)
    programs = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run(["uv", "pip", "install", "-q", "-p", scratch / "env", requirement], check=True)
    private = {f"JUPYTER_{kind}_DIR": str(scratch / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    private["XDG_STATE_HOME"] = str(scratch)  # where the user's courses are listed
    place = {"stdin": subprocess.DEVNULL, "cwd": scratch, "env": os.environ | private}

    port, token = free_port(), secrets.token_hex()
    options = ["--no-browser", "--ip=127.0.0.1", "--port", str(port), "--log-level=ERROR"]
    options += [f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(
        [programs / "minitensor", "learn", "my course", *options], **place
    ) as lab:
        try:
            landing, _ = fetch(f"http://127.0.0.1:{port}/", token)
            assert landing.split("?")[0].endswith(f"/lab/tree/{FIRST_LESSON}"), landing
            _, body = fetch(f"http://127.0.0.1:{port}/api/contents/{FIRST_LESSON}", token)
            assert json.loads(body)["type"] == "notebook"
        finally:
            lab.terminate()
    subprocess.run([programs / "jupyter-execute", f"my course/{FIRST_LESSON}"], check=True, **place)
    print(f"minitensor learn works from {requirement}")


def free_port() -> int:
    """Ask the system for a port that nothing uses."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(url: str, token: str) -> tuple[str, bytes]:
    """Get a page, waiting up to two minutes for the server. Return where it led, and its body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(url, headers={"Authorization": f"token {token}"})
    for _ in range(240):
        try:
            with opener.open(request, timeout=60) as response:
                return response.url, response.read()
        except urllib.error.HTTPError:
            raise
        except OSError:
            time.sleep(0.5)
    raise TimeoutError(f"JupyterLab did not answer at {url}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["uv", "build", "-q", "--out-dir", folder, CHECKOUT], check=True)
        (wheel,) = folder.glob("*.whl")
        check(f"minitensor-edu[lessons] @ {wheel.as_uri()}", folder / "from-wheel")
        check(f"minitensor-edu[lessons] @ git+{CHECKOUT.as_uri()}", folder / "from-git")
