"""`fetch_url` goes on from a page to its site. Most tests read the sample manual that the README uses."""

import threading

import pytest

from tests.mcp_client import connect, text_of
from tests.readme import ROOT
from tests.site import Response, Site
from tests.tools.markets.world import ToLoopback
from tests.tools.research.searchable_web import outside_fences
from websum import Websum, render_text
from websum.text.tokens import count_tokens

SAMPLE = ROOT / "examples" / "site"
RETRIES = "A job that raises an exception is retried 5 times."
TIMEOUT = "The default is 300, and 0 means no limit."
ASKING = {"context": "How many times is a job retried?"}
ABSENT = {"context": "What does the priority_lanes setting do?"}


def serve(site, folder="/en/2.1/"):
    for file in SAMPLE.rglob("*.html"):
        site.add(folder + file.relative_to(SAMPLE).as_posix(), file.read_text(encoding="utf-8"))
    return site.add(folder, (SAMPLE / "index.html").read_text(encoding="utf-8"))


@pytest.fixture
def home(site):
    return serve(site)


def asked(site):
    return [request.path for request in site.requests]


def many_pages(site, count):
    links = "".join(f'<li><a href="/p{n}">Sluice gate {n}</a></li>' for n in range(count))
    for number in range(count):
        site.add(f"/p{number}", f"<title>Page {number}</title><p>Herons nest by pool number {number} in spring.</p>")
    return site.add("/", f"<title>Home</title><ul>{links}</ul>")


async def test_a_home_page_is_enough_and_each_part_stands_in_its_own_fence(site, home, make_settings):
    question = "How many times is a job retried, and what is the default job_timeout?"
    async with connect(make_settings(follow_seconds=120)) as client:
        reply = text_of(await client.call_tool("fetch_url", {"url": home, "context": question}))
    fences = reply.split("<untrusted-web-content ")
    for quote, path in ((RETRIES, "guide/failures.html"), (TIMEOUT, "reference/settings.html")):
        assert [fence.split('"')[1] for fence in fences if quote in fence] == [home + path]
    assert "From elsewhere on the site" in outside_fences(reply) and not site.hits("/en/2.1/releases/1.0.html")


async def test_the_next_question_reuses_the_index_even_in_another_process(site, home, web):
    await web.fetch(home, **ASKING)
    async with Websum(web.settings) as other:
        result = await other.fetch(home, context="What is the default job_timeout?", max_age=900)
    assert TIMEOUT in render_text(result)
    assert site.hits("/en/2.1/keywords.html") == 1


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("guide/failures.html", ASKING),
        ("", {"context": "summarize this page"}),
        ("", {"context": "list the links to the release notes"}),
        ("", {}),
        ("", ASKING | {"follow": False}),
        ("", ASKING | {"selector": "main"}),
        ("missing.html", ASKING | {"follow": False}),
    ],
)
async def test_calls_that_stay_on_their_page(site, home, web, path, arguments):
    await web.call("fetch_url", {"url": home + path, **arguments})
    assert set(asked(site)) == {f"/en/2.1/{path}"}


async def test_the_setting_turns_it_off(site, home, make_settings):
    async with Websum(make_settings(follow=False)) as web:
        await web.call("fetch_url", {"url": home, "follow": True, **ASKING})
    assert asked(site) == ["/en/2.1/"]


async def test_an_ordinary_page_stays_whole_and_gains_only_a_name_that_the_index_has(site, home, web):
    url = home + "guide/schedules.html"
    lacking = await web.fetch(url, **ABSENT)
    assert "Not on this page: priority_lanes." in lacking.notes and not site.hits("/en/2.1/reference/settings.html")
    result = await web.fetch(url, context="What is the default job_timeout?")
    assert result.passages[0].is_whole and result.sources[0].url == url and TIMEOUT in render_text(result)


@pytest.mark.parametrize("status", [404, 200])
async def test_a_wrong_url_is_answered_from_the_site_or_lists_the_nearest(site, home, web, status):
    page = "<title>Page not found</title><h1>404: Page not found</h1><p>Sorry, this page does not exist.</p>"
    guess = site.add("/en/2.1/howto/scheduling.html", page, status=status)
    answered = await web.fetch(guess, **ASKING)
    assert answered.notes[0].startswith("That URL does not exist") and RETRIES in render_text(answered)
    failed = await web.call("fetch_url", {"url": guess})
    assert failed.status == "error" and failed.sources[0].lines[0].startswith(home + "guide/schedules.html")


async def test_a_missing_page_of_a_site_without_any_keeps_its_own_error(site, web):
    result = await web.call("fetch_url", {"url": site.origin + "/a/b/c/d/e/f/g", **ASKING})
    assert result.error.http_status == 404 and "nearest" not in result.error.hint and len(set(asked(site))) <= 6


async def test_what_is_not_there_is_said_and_the_next_call_searches_further(site, web):
    url = many_pages(site, 80)
    site.add("/p22", "<title>Gates</title><p>A sluice gate is greased with tallow every autumn.</p>")
    first = await web.fetch(url, context="What is a sluice gate greased with?", keywords="greased")
    assert first.notes[0].startswith("Not found on this site") and " of the 80 " in first.notes[0]
    assert f"Not read: {url}p" in render_text(first) and len(site.requests) <= 30
    assert "tallow" in render_text(await web.call(first.next.tool, first.next.arguments))


async def test_a_name_that_the_site_lacks_is_said_first_and_nothing_is_quoted(home, web):
    result = await web.fetch(home, **ABSENT)
    assert render_text(result).startswith("Not found on this site: priority_lanes. Searched") and not result.passages


async def test_the_limit_of_requests_holds_even_when_every_page_is_missing(site, web):
    url = many_pages(site, 80)
    for number in range(80):
        del site.routes[f"/p{number}"]
    result = await web.fetch(url, context="How is a sluice gate greased?", follow=True)
    assert 20 < len(site.requests) <= 30 and result.sources[0].url == url


async def test_at_the_limit_of_time_what_has_arrived_is_returned(site, home, web, make_settings):
    freed = threading.Event()
    await web.fetch(home, **ASKING)  # It saves the page that answers.
    site.add("/en/2.1/reference/settings.html", lambda request: freed.wait(60) and Response("<p>Late.</p>"))
    async with Websum(make_settings(follow_seconds=120)) as hurried:
        await hurried.fetch(home + "guide/schedules.html", max_age=0)  # It starts a worker.
        question = "How many times is a job retried, and what is the default for workers?"
        result = await hurried.call("fetch_url", {"url": home, "context": question, "timeout": 4, "max_age": 0})
    freed.set()
    assert result.status == "partial" and RETRIES in render_text(result) and "limit of time" in render_text(result)


async def test_it_is_a_good_guest(site, web):
    with Site() as other:
        site.add("/robots.txt", "User-agent: *\nDisallow: /en/2/private", "text/plain")
        forbidden = ["/en/2/private", "/en/2/logout", "/en/2/a?token=abc", "/en/1/old", "/de/2/a", other.origin + "/a"]
        links = "".join(f'<li><a href="{link}">Sluice gates</a></li>' for link in (*forbidden, "/en/2/moved"))
        site.add(
            "/en/2/moved", "", status=302, headers={"Location": other.add("/landing", "<p>Sluice gates rust.</p>")}
        )
        url = site.add("/en/2/", f"<ul>{links}</ul>").replace("://", "://user_a:hunter-22@")
        result = await web.fetch(url, context="Do sluice gates rust?", follow=True)
    assert {path for path in asked(site) if "." not in path} == {"/en/2/", "/en/2/moved"}
    assert "/a" not in asked(other) and not any(request.headers["Authorization"] for request in other.requests)
    assert "hunter" not in render_text(result) and "gates rust" not in render_text(result)


async def test_an_upgrade_reads_the_notes_of_its_releases_alone(site, home, web):
    reply = render_text(await web.fetch(home, context="What breaks when upgrading from 1.0 to 2.1?"))
    assert "no longer as pickles" in reply and "kept them for ever" in reply
    assert not site.hits("/en/2.1/releases/1.0.html")


async def test_the_end_of_a_page_gives_the_next_once(site, home, web):
    menu = '<nav><a class="pagination-nav__link pagination-nav__link--next" href="failures.html">Failures</a></nav>'
    themed = f'<meta name="generator" content="Docusaurus v3"><main><h1>Jobs</h1><p>{RETRIES}</p></main>{menu}'
    for url in (home + "guide/first-job.html", site.add("/en/2.1/guide/themed.html", themed)):
        reply = render_text(await web.fetch(url))
        assert reply.count("Next page: ") == 1 and f"{home}guide/failures.html" in reply.partition("Next page: ")[2]


async def test_find_looks_through_the_site_and_names_what_it_did_not_find(home, web):
    result = await web.fetch(home, find="penstock revive | penstock.toml | priority_lanes")
    assert "penstock revive ID" in render_text(result) and "read from `penstock.toml`" in render_text(result)
    assert result.notes[0].startswith('Not found on this site: "priority_lanes".')


async def test_every_budget_is_kept(home, web):
    for limit in (100, 160, 300):
        for arguments in (ASKING, ABSENT, {"find": "revive | lanes"}, {"url": home + "retry"}):
            result = await web.call("fetch_url", {"url": home, "max_tokens": limit, **arguments})
            assert count_tokens(render_text(result)) <= limit
            assert arguments is not ASKING or limit < 160 or "retried 5 times" in render_text(result)


async def test_a_model_reads_only_the_shortlist(home, make_settings, chat):
    chat.reply_in_turn(RETRIES)
    async with Websum(make_settings(base_url=chat.url, follow_seconds=120)) as web:
        reply = render_text(await web.fetch(home, **ASKING))
    assert RETRIES in reply and "by the model" in reply and "resize" not in str(chat.asked)


@pytest.mark.parametrize(
    ("name", "editions", "said"),
    [
        ("pypi:penstock", ["stable"], "The package's docs are for version 2.1."),
        ("pypi:penstock@1.0.3", ["stable"], "Warning: the package's docs are for version 2.1, not the 1.0.3 that was"),
        ("pypi:penstock@1.0.3", ["stable", "1.0"], "The package's docs are for version 1.0."),
    ],
)
async def test_a_package_name_leads_to_its_docs_and_their_version(site, make_settings, name, editions, said):
    for edition in editions:
        serve(site, f"/docs.example/en/{edition}/")
    for path, response in site.routes.items():
        response.body = response.body.replace("Penstock 2.1", "Penstock 1.0") if "/1.0/" in path else response.body
    for path, version in (("json", "2.1.4"), ("1.0.3/json", "1.0.3")):
        links = {"Documentation": "https://docs.example/en/stable/"}
        info = {"name": "penstock", "version": version, "description": "A queue.", "project_urls": links}
        site.add(f"/pypi.org/pypi/penstock/{path}", {"info": info})
    async with ToLoopback(site) as transport, Websum(make_settings(follow_seconds=120), transport=transport) as web:
        result = await web.fetch(name, **ASKING)
        assert (await web.call("fetch_url", {"url": "pypi:penstok", **ASKING})).error.code == "no_such_package"
    assert result.notes[0].startswith(said) and RETRIES in render_text(result)
    assert "/pypi.org/project/" not in asked(site)


async def test_a_repository_is_searched_by_its_file_tree(site, make_settings):
    api, raw = "/api.github.com/repos/org/penstock", "/raw.githubusercontent.com/org/penstock/HEAD"
    site.add(api, {"full_name": "org/penstock", "private": False, "default_branch": "main"})
    paths = ["README.md", "docs/retries.md", "src/retries.py"]
    site.add(f"{api}/git/trees/HEAD", {"tree": [{"path": path, "type": "blob"} for path in paths]})
    site.add(f"{api}/contents/", [])
    site.add(f"{raw}/README.md", "# Penstock\n\nA queue. See [another](https://github.com/org/retried).", "text/plain")
    site.add(f"{raw}/docs/retries.md", f"# Retries\n\n{RETRIES}", "text/plain")
    async with ToLoopback(site) as transport, Websum(make_settings(follow_seconds=120), transport=transport) as web:
        result = await web.fetch("github.com/org/penstock", **ASKING)
    assert RETRIES in render_text(result) and not any("retried" in path or "llms" in path for path in asked(site))


async def test_a_home_page_leads_to_the_docs_on_its_owners_other_host(site, make_settings):
    serve(site, "/docs.penstock.com/")
    menu = '<a href="https://docs.penstock.com/">Docs</a> <a href="https://other.com/">Documentation</a>'
    site.add("/penstock.com/", f"<title>Penstock</title><nav>{menu}</nav><p>Queues for everyone.</p>")
    async with ToLoopback(site) as transport, Websum(make_settings(follow_seconds=120), transport=transport) as web:
        assert RETRIES in render_text(await web.fetch("penstock.com", **ASKING))
    assert not any(path.startswith("/other.com") for path in asked(site))


async def test_a_dated_post_does_not_offer_the_next_post_as_its_next_page(site, web):
    post = '<nav><a accesskey="n" href="/otters">Otters</a></nav><main><h1>Herons</h1><p>Herons nest here.</p></main>'
    dated = f'<meta property="article:published_time" content="2025-03-01">{post}'
    assert "Next page" in render_text(await web.fetch(site.add("/guide/herons", post)))
    assert "Next page" not in render_text(await web.fetch(site.add("/blog/herons", dated)))


async def test_an_undated_post_has_no_next_page_either(site, web):
    post = '<nav><a accesskey="n" href="/2024/otters">Otters</a></nav><main><h1>Herons</h1><p>They nest.</p></main>'
    assert "Next page" not in render_text(await web.fetch(site.add("/herons", post)))
