import sys

import pytest

from tests.cli.running import websum
from tests.clients import scripted_opencode

pytestmark = [pytest.mark.clients, pytest.mark.browser]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")
def test_our_passage_reaches_the_models_next_request(run_client, tmp_path):
    entry = websum("config", "opencode", WEBSUM_BROWSER="auto").stdout  # The entry carries the environment's settings.
    (tmp_path / "opencode.json").write_text(entry)
    assert scripted_opencode.ANSWER in run_client(*scripted_opencode.COMMAND)
