"""Suites of sites and model endpoints that misbehave."""

from __future__ import annotations

import re

from benchmarks import roughllm, roughweb
from benchmarks.corpus import encode, listening
from benchmarks.driver import Product, Server
from benchmarks.run import Figures, Run, log


def rough_problems(
    server: Server, site: roughweb.RoughWeb, case: roughweb.Case, seconds: float, budget: int
) -> list[str]:
    server.peak_mb = before = server.rss_mb()
    reply = server.wait(server.send_fetch(site.origin + case.path), seconds)
    if server.gone:
        return [server.gone]
    outside = re.sub(r"(?s)\A(.*)</untrusted-web-content>", r"\1", reply.text)  # The server's own closing tag.
    problems = roughweb.judge(case, outside, reply.is_error, growth_mb=server.peak_mb - before, strict=True)
    if reply.text.count("</untrusted-web-content>") > reply.text.count("<untrusted-web-content"):
        problems.append("the page closed the fence")
    if len(encode(reply.text)) > budget:
        problems.append("over budget")
    return problems


def llm_problems(product: Product, scenario: roughllm.Scenario, seconds: float) -> list[str]:
    with listening(roughllm.handler_for(scenario)) as origin:
        env = {"BASE_URL": f"{origin}/v1", "API_KEY": roughllm.API_KEY, **scenario.env}
        with Server(product, **env) as server:
            for _ in range(scenario.calls):
                request = server.send_fetch(f"{origin}/page", scenario.context, scenario.progress)
                reply = server.wait(request, seconds)
            if scenario.progress and server.progress_notifications < 2:
                scenario.problems.append("kept the client waiting without progress")
        scenario.finished.set()
    return scenario.judge(reply.text, reply.is_error)


def rough(run: Run) -> Figures:
    """Awkward sites: charsets, types, redirects, faults and HTML shapes. No browser: its memory would count."""
    cases, passed, peak = [case for case in roughweb.CASES if run.only in case.path], 0, 0.0
    roughweb.gzip_of_one_gigabyte()
    with roughweb.RoughWeb(roughweb.ROUTES) as site, run.servers(WEBSUM_BROWSER="never") as live:
        for case in cases:
            server = live()
            problems = rough_problems(server, site, case, case.seconds, run.budget)
            passed, peak = passed + (not problems), max(peak, server.peak_mb)
            if problems:
                log.info("%s: %s", case.path, "; ".join(problems))
    return {"passed": passed, "failed": len(cases) - passed, "peak_mb": peak}


def llm(run: Run) -> Figures:
    """Awkward model endpoints."""
    scenarios, passed = [s for s in roughllm.scenarios() if run.only in s.name], 0
    for scenario in scenarios:
        problems = llm_problems(run.product, scenario, scenario.seconds)
        passed += not problems
        if problems:
            log.info("%s: %s", scenario.name, "; ".join(problems))
    return {"passed": passed, "failed": len(scenarios) - passed}
