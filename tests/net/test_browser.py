"""In a real Chromium. Pages come from `localhost`, which is exempt; `127.0.0.1` by number is not."""

import asyncio
import base64
import contextlib
import gzip
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import pytest_asyncio

from tests.net.servers import OK, RawServer, failure, sending
from tests.site import Response, Site
from websum.net.browser.browser import Browser
from websum.net.browser.chromium import find_chromium, missing_browser
from websum.net.downloader import Downloader
from websum.settings import Settings

SETTINGS = Settings(
    allow_private="localhost",
    blocked_domains="blocked.localhost",
    host_headers={"docs.localhost": {"X-Key": "secret"}},
    max_payload_size=1,
    request_timeout=30,
)
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(bool(missing_browser(SETTINGS)), reason="There is no Chromium."),
    pytest.mark.asyncio(loop_scope="module"),
]
JS = "text/javascript"
ARTICLE = f"<p>{'The heron waits by the weir. ' * 10}</p>"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    downloader = Downloader(SETTINGS)
    shared = Browser(SETTINGS, downloader)
    yield shared
    await shared.aclose()
    await downloader.aclose()


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("websum.net.browser.page.GRACE", 1)


def named(url, host="localhost"):
    return url.replace("127.0.0.1", host)


def app(script):
    """A page that is empty until `script`, the body of an async function, returns its text."""
    show = "text => root.textContent = `[${text}]` + ' and so on'.repeat(30)"
    return f"<div id=root></div><script>(async () => {{ {script} }})().then({show}, {show})</script>"


def shown(download):
    return re.search(r'id="root">\[(.*?)\]', download.body.decode())[1]


def moved(to, **headers):
    return lambda request: Response(status=302, headers={"Location": to, **headers})


async def greet(head, reader, writer):
    key = re.search(r"(?i)sec-websocket-key: (\S+)", head)[1] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
    writer.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
    writer.write(b"Sec-WebSocket-Accept: %b\r\n\r\n\x81\x05heron" % accept)
    await reader.read()


async def test_scripts_run_with_redirects_cookies_posts_workers_and_websockets(site, browser):
    site.add("/v2/word.js", gzip.compress("export default 'héron'".encode()), JS, headers={"Content-Encoding": "gzip"})
    site.add("/v2/main.js", "export {default} from './word.js'", JS)
    site.add("/main.js", moved("/v2/main.js"))
    site.add("/echo", lambda request: Response(f"{request.headers['Cookie']} {request.body.decode()}"))
    site.add("/worker.js", "fetch('/echo').then(r => r.text()).then(postMessage)", JS)
    async with RawServer(greet) as sockets:
        script = f"""const heard = source => new Promise(done => source.onmessage = event => done(event.data));
            return [(await import('/main.js')).default,
                await (await fetch('/echo', {{method: 'POST', body: 'asked'}})).text(),
                await heard(new Worker('/worker.js')),
                await heard(new WebSocket('ws://localhost:{sockets.port}'))]"""
        url = named(site.add("/app", app(script)))
        download = await browser.render(named(site.add("/", moved("/app", **{"Set-Cookie": "visit=1"}))))
    assert shown(download) == "héron,visit=1 asked,visit=1 ,heron"
    assert (download.url, download.rendered, download.address) == (url, True, "127.0.0.1")
    assert shown(await browser.render(named(site.add("/later", app("return document.cookie"))))) == ""


async def reach_for_what_is_forbidden(site, browser):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        async with RawServer(sending(OK)) as inner:
            target, blocked = inner.origin, named(inner.origin, "blocked.localhost")
            reach = f"fetch('{target}').catch(() => 0); new WebSocket('ws{target[4:]}');"
            site.add("/moved", moved(target))
            site.add("/worker.js", reach, JS)
            frame = named(site.add("/frame", f"<script>{reach}</script>"), "other.localhost")
            script = f"""{reach} new Worker('/worker.js'); new SharedWorker('/worker.js');
                navigator.serviceWorker.register('/worker.js').catch(() => 0);
                new WebSocket('ws{blocked[4:]}'); new EventSource('{target}'); navigator.sendBeacon('{target}');
                open('{target}'); open('/moved'); open('/frame');
                try {{
                    const urls = 'stun:127.0.0.1:{udp.getsockname()[1]}';
                    const peer = new RTCPeerConnection({{iceServers: [{{urls}}]}});
                    peer.createDataChannel('x'); await peer.setLocalDescription();
                }} catch {{}}
                const urls = ['{target}', '{blocked}', '/moved', '/frame'];
                const tries = await Promise.allSettled(urls.map(url => fetch(url, {{mode: 'no-cors'}})));
                await new Promise(done => setTimeout(done, 500));
                return tries.map(each => each.status)"""
            markup = f"""<link rel=preconnect href={target}><link rel=prefetch href={target}><img src={target}>
                <script type=speculationrules>{{"prefetch": [{{"urls": ["{target}/", "/moved"]}}]}}</script>
                <iframe src={target}></iframe><iframe src={frame}></iframe><script src={target}></script>"""
            download = await browser.render(named(site.add("/", markup + app(script))))
        assert inner.connections == 0
        assert shown(download) == "rejected,rejected,rejected,fulfilled"
        with pytest.raises(BlockingIOError):
            udp.recv(1)


async def test_no_kind_of_request_reaches_what_the_guard_forbids(site, browser):
    await reach_for_what_is_forbidden(site, browser)


async def test_a_browser_at_a_cdp_endpoint_is_held_to_the_same_and_left_running(site, tmp_path):
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={tmp_path}"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank"]
    chromium = await asyncio.create_subprocess_exec(find_chromium(SETTINGS), *flags, stderr=asyncio.subprocess.PIPE)
    try:
        await chromium.stderr.readuntil(b"listening on ")
        settings = SETTINGS.model_copy(update={"browser_cdp_url": (await chromium.stderr.readline()).decode().strip()})
        downloader = Downloader(settings)
        remote = Browser(settings, downloader)
        try:
            await reach_for_what_is_forbidden(site, remote)
        finally:
            await remote.aclose()
            await downloader.aclose()
        assert chromium.returncode is None
    finally:
        chromium.terminate()
        await chromium.wait()


async def test_a_page_that_moves_to_a_forbidden_address_is_refused(site, browser):
    with Site() as inner:
        for page in (moved(inner.origin), f"<script>location = '{inner.origin}'</script>"):
            assert (await failure(browser.render(named(site.add("/", page))))).code == "private_address"
    assert inner.requests == []


async def test_host_headers_serve_their_own_pages_and_cannot_be_borrowed(site, browser):
    secret = named(site.add("/key", lambda request: Response(request.headers.get("X-Key", "none"))), "docs.localhost")
    url = site.add("/", app(f"return (await fetch('{secret}')).text()"))
    own = await browser.render(named(url, "docs.localhost"))
    assert (shown(own), own.authenticated) == ("***", True)  # It was sent, and its echo is masked.
    site.requests.clear()
    other = await browser.render(named(url))
    assert ("Failed to fetch" in shown(other), other.authenticated) == (True, False)
    assert site.hits("/key") == 1 and not any("X-Key" in request.headers for request in site.requests)


async def test_limits(site, browser, monkeypatch):
    monkeypatch.setattr("websum.net.browser.relay.MAX_REQUESTS", 20)
    site.add("/large", gzip.compress(bytes(2 << 20)), headers={"Content-Encoding": "gzip"})
    script = """const large = await fetch('/large').then(() => 'read', () => 'refused');
        await Promise.allSettled(Array.from({length: 30}, (_, n) => fetch('/many?' + n)));
        return large"""
    assert shown(await browser.render(named(site.add("/", app(script))))) == "refused"
    assert 5 < site.hits("/many") < 20
    grown = site.add("/grown", app("return 'word '.repeat(220000)"))
    assert (await failure(browser.render(named(grown)))).code == "too_large"


async def test_a_check_for_bots_is_waited_out_and_an_error_stays_one(site, browser):
    check = "<script>setTimeout(() => { document.cookie = 'passed=1'; location.reload() }, 700)</script>"
    passed = Response(app("return 'inside'"))
    url = site.add("/", lambda request: passed if request.headers["Cookie"] else Response(check, status=503))
    assert shown(await browser.render(named(url))) == "inside"
    assert (await failure(browser.render(named(site.origin + "/absent")))).http_status == 404


async def test_text_in_shadow_trees_is_kept_in_the_order_shown(site, browser):
    script = "card.attachShadow({mode: 'open'}).innerHTML = '<p>before</p><slot></slot><p>after</p>'"
    download = await browser.render(named(site.add("/", "<div id=card><p>slotted</p></div>" + app(script))))
    assert re.findall("<p>(.*?)</p>", download.body.decode())[:3] == ["before", "slotted", "after"]


@pytest.mark.parametrize("content_type", ["application/pdf", "application/json"])
async def test_what_is_not_html_comes_as_it_was_sent(site, browser, content_type):
    download = await browser.render(named(site.add("/", b"%PDF-1.4", content_type)))
    assert (download.body, download.content_type, download.rendered) == (b"%PDF-1.4", content_type, False)


async def test_a_script_that_never_ends_costs_only_its_own_page(site, browser, monkeypatch):
    with monkeypatch.context() as hasty:
        hasty.setattr("websum.net.browser.page.RENDER_TIMEOUTS", 0.02)
        assert (await failure(browser.render(named(site.add("/", "<script>for (;;);</script>"))))).code == "timeout"
    assert shown(await browser.render(named(site.add("/next", app("alert('hello'); return 'fine'"))))) == "fine"


async def test_late_text_is_drawn_out_from_timers_and_the_requests_that_they_start(site, browser):
    site.add("/fees", "14 crowns", delay=0.4)
    script = """const pause = delay => new Promise(done => setTimeout(done, delay)), stop = new AbortController();
        clearTimeout(setTimeout(() => fees.textContent = 'cancelled', 7500));
        setTimeout(() => fees.textContent = 'signed out', 60000);
        pause(2500).then(() => pause(2500)).then(async () => {
            const limit = setTimeout(() => stop.abort(), 1500);
            fees.textContent = await (await fetch('/fees', stop)).text();
            clearTimeout(limit);
        })"""
    download = await browser.render(named(site.add("/", f"{ARTICLE}<p id=fees>Loading</p><script>{script}</script>")))
    assert b'<p id="fees">14 crowns' in download.body


@pytest.mark.parametrize("later", ["location = '/home'", "document.body.textContent = 'Subscribe'"])
async def test_a_timer_that_takes_the_text_away_does_not_cost_it(site, browser, later):
    site.add("/home", "Welcome home. " * 99)
    url = named(site.add("/", f"{ARTICLE}<script>setTimeout(() => {{ {later} }}, 7500)</script>"))
    download = await browser.render(url)
    assert ARTICLE.encode() in download.body and download.url == url


async def test_lazy_text_is_scrolled_to_in_the_window_and_in_a_pane(site, browser):
    site.add("/more", "weir")
    page = """<div style="height: 5000px"></div><p id=middle></p><div style="height: 5000px"></div>
        <div id=pane style="height: 400px; overflow: auto"><p style="height: 900px">row0</p></div><script>
        new IntersectionObserver(async ([seen]) => {
            if (seen.isIntersecting) middle.textContent = await (await fetch('/more')).text();
        }).observe(middle);
        let rows = 0;
        pane.onscroll = () => {
            if (pane.scrollTop + 450 < pane.scrollHeight || rows == 3) return;
            setTimeout(name => pane.lastChild.after(Object.assign(pane.lastChild.cloneNode(), {textContent: name})),
                300, 'row' + ++rows);
        }</script>"""
    body = (await browser.render(named(site.add("/", ARTICLE + page)))).body
    assert b">weir<" in body and b">row3<" in body


async def test_animated_text_does_not_use_up_the_time(site, browser):
    site.add("/late", "")
    script = """let n = 0; setInterval(() => caret.textContent = 'x'.repeat(n++ % 3), 30);
        setTimeout(() => fetch('/late'), 30000)"""
    await browser.render(named(site.add("/", f"{ARTICLE}<p id=caret></p><script>{script}</script>")))
    assert site.hits("/late") == 0


async def test_a_feed_without_end_is_left(site, browser, monkeypatch):
    monkeypatch.setattr("websum.net.browser.page.MAX_SCROLLS", 2)
    script = "onscroll = () => document.body.insertAdjacentHTML('beforeend', '<p style=height:3000px>story</p>')"
    body = (await browser.render(named(site.add("/", f"{ARTICLE}<script>{script}</script>")))).body
    assert 2 < body.count(b">story<") < 40


ROWS = 100
# Each draws the rows `first` to `last` of a list, as one family of libraries does.
WAYS_TO_RECYCLE = {
    "placed": "list.innerHTML = span(first, last).map(n => `<div ${place(n)}>${card(n)}</div>`).join('')",
    "pooled": """for (const n of span(first, last)) {
        const row = pool[n % 30] ??= list.appendChild(document.createElement('div'));
        row.style = `position: absolute; height: 40px; transform: translateY(${n * 40}px)`;
        row.innerHTML = card(n);
    }""",
    # The rows are taller than the list assumed, so each stands somewhere else every time.
    "guessed": """list.innerHTML = `<div style="position: absolute; top: ${first * 40}px">${span(first, last).map(
        n => `<div style="height: ${40 + n % 3 * 30}px">${card(n)}</div>`).join('')}</div>`""",
    "table": """list.innerHTML = `<table cellspacing=0><tr style="height: ${first * 40}px"></tr>${span(first, last).map(
        n => `<tr style="height: 40px"><td>Boat ${n}<td>same<td>same`).join('')}</table>`""",
    "fetched": """const text = n => pool[n / 50 | 0] ? card(n) : 'Wait';
        list.innerHTML = span(first, last).map(n => `<div ${place(n)}>${text(n)}</div>`).join('');
        for (const page of [first / 50 | 0, (last - 1) / 50 | 0]) {
            if (pool[page] === undefined) pool[page] = (fetch('/rows').then(() => draw(pool[page] = true)), false);
        }""",
}


def recycling(way, *, in_pane=True, rows=ROWS):
    return f"""<h1>Boats</h1><p id=counter></p><div id=pane style="{"height: 400px; overflow: auto" * in_pane}">
        <div id=list style="position: relative; height: {rows * 40}px; font-size: 8px"></div></div>
        <p>The end</p><script>
        const span = (first, last) => Array.from({{length: last - first}}, (_, n) => first + n), pool = [];
        const place = n => `style="position: absolute; height: 40px; top: ${{n * 40}}px"`;
        const card = n => `<div>Boat ${{n}}</div><div>Berth ${{n * 7}}</div><div>same</div>`;
        const draw = () => {{
            const [top, height] = {"[pane.scrollTop, 400]" if in_pane else "[Math.max(scrollY - 120, 0), 2100]"};
            const first = Math.min(top / 40 | 0, {rows} - 12), last = Math.min(first + height / 40 + 2 | 0, {rows});
            counter.textContent = `From row ${{first}}`;
            {WAYS_TO_RECYCLE[way]}
        }};
        pane.onscroll = onscroll = draw; draw()</script>"""


def boats(download):
    return [int(number) for number in re.findall(r">Boat (\d+)<", download.body.decode())]


@pytest.mark.parametrize(("way", "in_pane"), [*((way, True) for way in WAYS_TO_RECYCLE), ("placed", False)])
async def test_a_list_that_recycles_its_rows_is_read_whole_once_and_in_order(site, browser, way, in_pane):
    site.add("/rows", "", delay=0.1)
    download = await browser.render(named(site.add("/", ARTICLE + recycling(way, in_pane=in_pane))))
    assert boats(download) == list(range(ROWS)) and not download.shortfall
    assert download.body.count(b"<p>The end</p>") == len(re.findall(rb">From row", download.body)) == 1


async def test_rows_with_the_same_text_are_all_kept(site, browser):
    page = recycling("placed").replace("${card(n)}", "${n % 13 ? n % 2 ? 'Free' : card(n) : 'Closed'}")
    body = (await browser.render(named(site.add("/", ARTICLE + page)))).body.decode()
    expected = ["Closed" if n % 13 == 0 else "Free" if n % 2 else f"Boat {n}" for n in range(ROWS)]
    assert re.findall(r">(Closed|Free|Boat \d+)<", body) == expected


async def test_such_a_list_without_end_says_that_it_was_cut_short(site, browser, monkeypatch):
    monkeypatch.setattr("websum.net.browser.page._SHARE_FOR_MORE", 0.1)
    download = await browser.render(named(site.add("/", ARTICLE + recycling("placed", rows=500_000))))
    assert download.shortfall and boats(download) == list(range(len(boats(download))))


async def test_a_menu_that_follows_the_reader_is_no_such_list(site, browser):
    page = """<ul id=menu style="position: fixed"></ul><div style="height: 9000px"></div><script>
        (onscroll = () => menu.innerHTML = `<li>Part ${scrollY}<li>Next ${scrollY}<li>Last ${scrollY}`)()</script>"""
    assert (await browser.render(named(site.add("/", ARTICLE + page)))).body.count(b"</li>") == 3


async def test_a_page_that_renders_empty_is_returned(site, browser, monkeypatch):
    monkeypatch.setattr("websum.net.browser.page.STILL_WHEN_BARE", 0.1)
    download = await browser.render(named(site.add("/", "<style>p {}</style><div id=root></div><script>1</script>")))
    assert download.rendered and b"<style>p {}</style>" in download.body


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="Only root has rights to give up.")
async def test_as_root_chromium_runs_as_nobody_without_our_secrets(site, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Only root can enter it.
    monkeypatch.setenv("SOME_KEY", "hunter2")
    downloader = Downloader(SETTINGS)
    async with contextlib.aclosing(downloader), contextlib.aclosing(Browser(SETTINGS, downloader)) as own:
        assert shown(await own.render(named(site.add("/", app("return 'fine'"))))) == "fine"
        session = await (await own._starting)[1].new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        (main,) = (process["id"] for process in processes if process["type"] == "browser")
        status, environment, command = (Path("/proc", str(main), name) for name in ("status", "environ", "cmdline"))
        assert re.search(r"Uid:(\t65534){4}\nGid:(\t65534){4}\n.*\nGroups:\s*\n", status.read_text())
        assert b"hunter2" not in environment.read_bytes()
        home = re.search(r"--user-data-dir=(\S+)/profile", command.read_text())[1]
    assert not os.access(home, os.F_OK)


async def test_an_app_under_404_is_a_page_unless_it_says_otherwise(site, browser):
    site.add("/guide", app("return 'the guide'"), status=404)
    download = await browser.render(named(site.add("/", moved("/guide#usage"))))
    assert (shown(download), download.status, download.fragment) == ("the guide", 200, "usage")
    assert len(download.cache_headers) == 2
    absent = site.add("/absent", app("document.title = 'Page not ' + 'found'; return 'menus'"), status=404)
    assert (await failure(browser.render(named(absent)))).http_status == 404


@pytest.mark.skipif(not shutil.which("pgrep"), reason="The driver is found with pgrep.")
async def test_a_browser_whose_driver_has_died_is_started_again(site, browser):
    url = named(site.add("/", app("return 'fine'")))
    await browser.render(url)
    found = await asyncio.to_thread(subprocess.check_output, ["pgrep", "-P", str(os.getpid()), "-f", "run-driver"])
    os.kill(int(found), signal.SIGKILL)
    assert shown(await browser.render(url)) == "fine"


async def test_a_browser_that_is_missing_or_does_not_answer(site):
    for changes, cause in [
        ({"browser": "never"}, "WEBSUM_BROWSER=auto"),
        ({"browser_path": "absent"}, "WEBSUM_BROWSER_PATH"),
        ({"browser_cdp_url": site.origin}, "WEBSUM_BROWSER_CDP_URL"),
    ]:
        settings = SETTINGS.model_copy(update=changes)
        broken = Browser(settings, Downloader(settings))
        assert broken.available == ("browser_cdp_url" in changes)
        assert cause in str(await failure(broken.render(named(site.origin))))
        await broken.aclose()
