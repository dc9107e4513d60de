"""A JupyterHub on one Linux machine, where each student has an account. See setup.md."""

import sys
from pathlib import Path

c = get_config()  # noqa: F821 (JupyterHub provides it)
programs = Path(sys.executable).parent

c.JupyterHub.bind_url = "http://127.0.0.1:8000"  # put an HTTPS proxy in front of this
c.PAMAuthenticator.allowed_groups = {"students"}

# At each start, as the student: copy the lessons that they lack, and then serve their folder.
start = (
    '"$0/minitensor" learn ~/minitensor-lessons --no-launch; exec "$0/jupyterhub-singleuser" "$@"'
)
c.Spawner.cmd = ["sh", "-c", start, str(programs)]
c.Spawner.default_url = "/lab/tree/minitensor-lessons/index.ipynb"
c.Spawner.environment = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin",
}
# A kernel outlives its tab. This ends one that has been idle for half an hour.
c.Spawner.args = ["--MappingKernelManager.cull_idle_timeout=1800"]
