import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.running import installed_websum, websum
from tests.mcp_client import SCRIPTS

SAMPLE = Path(__file__).parents[2] / "examples/sample.html"


def test_content_on_stdout_and_a_next_command_that_runs():
    done = websum("fetch", SAMPLE, "--context", "failed job retried", "--max-tokens", "250", "-w", "Work")
    assert done.returncode == 0 and "retried up to 5 times" in done.stdout
    assert "ranker" in done.stderr and "ranker" not in done.stdout
    command = shlex.split(done.stderr.partition("Read on: ")[2])
    assert command[:2] == ["websum", "fetch"] and command[-2:] == ["-w", "Work"]
    assert "<untrusted-web-content" in websum(*command[1:]).stdout
    assert "<untrusted-web-content" in websum("-w", "work", *command[1:-2]).stdout
    assert websum(*command[1:-2]).returncode == 1


def test_with_no_store_the_next_command_names_the_page_again():
    done = websum("fetch", SAMPLE, "--start", "1", "--max-tokens", "300", "--exclude", "pre", WEBSUM_STORE="off")
    command = shlex.split(done.stderr.partition("Read on: ")[2])
    following = websum(*command[1:], WEBSUM_STORE="off")
    assert following.returncode == 0 and "[b" in following.stdout and "```" not in following.stdout


def test_the_next_command_keeps_the_flags_that_it_needs(site):
    url, closed = site.add("/", SAMPLE.read_bytes()), {"WEBSUM_ALLOW_PRIVATE": ""}
    done = websum("fetch", url, "--max-tokens", "300", "--allow-private", "127.0.0.1", **closed)
    assert websum(*shlex.split(done.stderr.partition("Read on: ")[2])[1:], **closed).returncode == 0


def test_wrong_usage_says_what_was_meant():
    assert "--context" in websum("fetch", SAMPLE, "how", "to", "retry").stderr
    assert "Add --http" in websum("serve", "--port", "3333").stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([SCRIPTS / "websum", "fetch", SAMPLE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "No space" in done.stderr


def test_stdin_and_json():
    page = "<!DOCTYPE html><title>Héron</title><p>苍鹭 waits.</p>"
    done = installed_websum("fetch", "-", "--json", stdin=page, LC_ALL="C")
    envelope = json.loads(done.stdout)
    assert (envelope["status"], envelope["sources"][0]["title"]) == ("success", "Héron")
    assert envelope["passages"][0]["text"].strip() == "苍鹭 waits."


def test_read_never_touches_the_network(site):
    url = site.add("/", "<p>A heron.</p>")
    assert websum("read", url).returncode == 1 and not site.requests
    assert websum("fetch", url).returncode == 0
    assert "A heron." in websum("read", url).stdout and len(site.requests) == 1


def test_exit_codes(site):
    shell = site.add("/app", '<script src="/app.js"></script><div id="root"></div>')
    assert websum("fetch", shell).returncode == 3
    assert websum("fetch", site.origin + "/missing").returncode == 1
    assert websum("fetch").returncode == 2
    assert websum("fetch", SAMPLE, "--max-tokens", "few").returncode == 2


@pytest.mark.parametrize("target", ["./absent", "docs/absent.md", "absent.html"])
def test_a_missing_file_is_not_taken_for_a_host(target):
    done = websum("fetch", target, "--json", "--offline")
    assert done.returncode == 1 and json.loads(done.stdout)["error"]["code"] == "unreadable_file"


def test_a_file_over_the_size_limit():
    assert "MAX_PAYLOAD_SIZE" in websum("fetch", SAMPLE, MAX_PAYLOAD_SIZE="0.001").stderr


def test_an_unknown_command_gets_a_suggestion():
    assert "'fetch'" in websum("fetch_url").stderr and "'prune'" in websum("prun").stderr
    assert "websum fetch URL" in websum("https://a.example/").stderr


def test_help_names_things_as_they_are_typed():
    fetch, crawl, verify = (" ".join(websum(name, "--help").stdout.split()) for name in ("fetch", "crawl", "verify"))
    assert "--no-follow: this page only. --follow: search" in fetch and "Always" not in fetch + crawl
    assert "links from URL. With --context," in crawl and "URL Where to start." in crawl and "@FILE" in verify


def test_status_lists_market_sources_only_for_those_who_use_them():
    assert "edgar" not in websum("status").stdout
    assert "edgar" in websum("status", WEBSUM_TOOLS="market-news").stdout
    assert "disabled" in websum("status", WEBSUM_MARKET_DISABLED="edgar").stdout.partition("market sources")[2]


def test_every_command_is_listed():
    listed = websum("--help").stdout
    assert "..." not in listed.partition("Commands:")[2] + websum("market", "-h").stdout.partition("Commands:")[2]
    assert all(f"\n  {name} " in listed for name in ("fetch", "research", "market", "prune", "crawls", "doctor"))


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion_in_a_real_shell():
    script = f"""
        PATH={shlex.quote(str(SCRIPTS))}:$PATH; eval "$(websum completion bash)"
        COMP_WORDS=(websum fetch --con); COMP_CWORD=2; _websum_completion websum; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "--context --config\n"


def test_the_list_of_commands_loads_no_server():
    loaded = installed_websum("--help", PYTHONPROFILEIMPORTTIME="1").stderr.split()
    assert "click" in loaded and not {"mcp", "openai", "playwright"} & set(loaded)
