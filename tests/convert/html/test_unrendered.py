import pytest

from websum.convert.html import convert_html
from websum.core.document import View

SCRIPT = '<script src="/app.js"></script>'
PLEA = "<noscript>You need to enable JavaScript to run this app.</noscript>"
MENUS = '<nav><a href="/">Home</a><a href="/docs">Docs</a></nav><footer>All rights reserved</footer>'
PROSE = "<p>The survey is repeated every spring, and each station records depth and flow.</p>"

SHELLS = {
    "empty": f'{SCRIPT}<div id="root"></div>',
    "unknown mount point": f'{SCRIPT}<div class="x"></div>',
    "plea": f'{PLEA}<div id="app"></div>{SCRIPT}',
    "spinner": f'{SCRIPT}<div class="x">Loading…</div>',
    "menus only": f"{SCRIPT}{MENUS}<main></main>",
    "banner and empty mount point": f"{SCRIPT}<h1>Gauge</h1><app-root></app-root>",
    "challenge": f"{SCRIPT}<h1>Just a moment</h1><p>Enable JavaScript and cookies to continue</p>",
    "wordy challenge": f"{SCRIPT}<h1>Making sure you're not a bot!</h1>{PROSE * 15}",
    "content in a script": f"<h1>Quotes</h1><script>var data = [{'1234,' * 20_000}]</script>",
    "written by a script": "<h1>Quotes</h1><script>for (q of quotes) document.write(q.text)</script>",
    "fetched into an empty box": '<h1>Prices</h1><div id="list"></div><script>fetch("/p").then(show("#list"))</script>',
}
REAL = {
    "empty with no scripts": "<div></div>",
    "one line with analytics": f"{SCRIPT}<h1>Closed today</h1><p>Back on Monday.</p>",
    "rendered on the server": f'{PLEA}<div id="root"><h1>Closed today</h1>{PROSE}</div>{SCRIPT}',
    "short with comments": f"{SCRIPT}<p>A note.</p><noscript>Please enable JavaScript to view the comments.</noscript>",
    "long with an empty widget": f'{SCRIPT}{PLEA}{PROSE * 20}<div id="app"></div>',
    "about loading": f"{SCRIPT}<h1>Loading a boat</h1>{PROSE}",
    "one picture": f'{SCRIPT}<main><img src="a.png" alt="A heron at the weir"></main>',
}


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_is_flagged(name):
    assert convert_html(SHELLS[name], "https://example.com/", View()).unrendered


@pytest.mark.parametrize("name", REAL)
def test_a_real_page_is_not(name):
    assert not convert_html(REAL[name], "https://example.com/", View()).unrendered


@pytest.mark.parametrize(
    "body",
    [
        f"<style>body {{ opacity: 0 }}</style><h1>Survey</h1>{PROSE}",
        f"<h1>Survey</h1><article hidden>{PROSE * 3}</article><footer>{'All rights reserved. ' * 20}</footer>",
        f'<h1>Survey</h1><div class="entry-content" style="visibility:hidden">{"Each spring.<br>" * 30}</div>',
    ],
)
def test_a_body_that_is_hidden_until_a_script_runs_needs_no_browser(body):
    page = convert_html(MENUS + body + SCRIPT, "https://example.com/", View())
    assert "spring" in page.text and not page.unrendered


@pytest.mark.parametrize(
    "html",
    [
        '<div class="navbar-top"><a href="/">Home</a></div><div class="page-footer"><a href="/a">Legal</a> 2026</div>',
        f"<div>{'<a href=/a>A chapter</a> ' * 150}</div><main></main>",
    ],
)
def test_a_page_with_only_menus_is_called_so(html):
    assert convert_html(html, "https://example.com/", View()).wall == "menus_only"
