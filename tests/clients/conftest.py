import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="package", autouse=True)
def folder():
    """The installed clients. Without them, the tests are skipped before any server is started."""
    if not (found := os.environ.get("WEBSUM_TEST_CLIENTS")):
        pytest.skip("set WEBSUM_TEST_CLIENTS to a folder where this folder's package.json is installed")
    return found


@pytest.fixture
def run_client(folder, tmp_path):
    """Run a program with the installed clients on PATH, an empty home and none of the user's environment."""
    path = os.pathsep.join([str(Path(folder, "node_modules/.bin").absolute()), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(tmp_path), "TIKTOKEN_CACHE_DIR": os.environ["TIKTOKEN_CACHE_DIR"]}

    def run(*command, **more):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(command, env=env | more, cwd=tmp_path, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
