"""Run opencode, as it is set up, against a scripted model and a page that only a browser can read.

It fails unless the model gets our passage. opencode reaches for several services when it starts, so run `COMMAND`,
which gives it loopback only.
"""

import json
import os
import subprocess
import sys

from tests.readme import ROOT, SAMPLE
from tests.site import Response, Site

LOOPBACK_ONLY = "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"
COMMAND = *LOOPBACK_ONLY, "env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "tests.clients.scripted_opencode"
ANSWER = "A job that fails is retried up to 5 times."


def streamed(delta, finish):
    choices = [{"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": finish}]
    events = [json.dumps({"id": "1", "choices": [{"index": 0, **choice}]}) for choice in choices]
    return Response("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), "text/event-stream")


def main():
    requests = []

    def model(request):
        body = json.loads(request.body)
        if not body.get("tools"):
            return streamed({"content": "A title"}, "stop")
        requests.append(body)
        if len(requests) > 1:
            return streamed({"content": "Done."}, "stop")
        arguments = {"url": site.origin + "/page", "context": "failed job retried", "max_tokens": 400}
        function = {"name": "websum_fetch_url", "arguments": json.dumps(arguments)}
        return streamed(
            {"tool_calls": [{"index": 0, "id": "a", "type": "function", "function": function}]}, "tool_calls"
        )

    with Site() as site:
        site.add("/page", '<title>Tidegate</title><div id="root"></div><script src="/app.js"></script>')
        site.add("/app.js", f"root.innerHTML = {json.dumps(SAMPLE.read_text(encoding='utf-8'))}", "text/javascript")
        site.add("/v1/chat/completions", model)
        del os.environ["PYTHONPATH"]  # Or the checkout would run in place of what was installed.
        os.environ |= {"WEBSUM_ALLOW_PRIVATE": "127.0.0.1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        options = {"baseURL": site.origin + "/v1", "apiKey": "unused"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {"tool_call": True}}}
        os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"scripted": provider}})
        command = ["opencode", "run", "--format", "json", "--model", "scripted/model", "How often is a job retried?"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=240, check=True)
    first, second = requests
    offered = {tool["function"]["name"] for tool in first["tools"]}
    assert "websum_fetch_url" in offered and "webfetch" not in offered
    events = map(json.loads, done.stdout.splitlines())  # opencode exits 0 even when a tool fails.
    states = [event["part"]["state"] for event in events if event["type"] == "tool_use"]
    assert [state["status"] for state in states] == ["completed"], states
    (reply,) = (message["content"] for message in second["messages"] if message["role"] == "tool")
    assert "salted hashes" not in reply
    print(reply)


if __name__ == "__main__":
    main()
