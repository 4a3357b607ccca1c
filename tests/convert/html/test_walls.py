import pytest

from websum.convert.html import convert_html
from websum.core.document import View

SCRIPT = '<script src="/app.js"></script>'
MENU = '<nav><a href="/">Home</a> <a href="/docs">Docs</a></nav>'
PROSE = "<p>The survey is repeated every spring, and each station records depth and flow.</p>"
PASSWORD = '<form><label>User <input name="u"></label><label>Password <input type="password"></label></form>'
BANNER = "<div><p>We use cookies to count visits.</p><button>Accept</button></div>"
CARDS = "".join(f'<li><a href="/p/{n}">Waders of the finest make, in size {n}, for all rivers</a>' for n in range(90))

WALLS = [
    ("bot_check", f"<title>Just a moment...</title>{SCRIPT}<h1>example.com</h1><p>Review of your connection.</p>"),
    ("bot_check", f"{SCRIPT}<h1>Making sure you’re not a bot!</h1>{PROSE * 15}"),
    ("bot_check", '<head><script id="anubis_challenge" type="application/json">{}</script></head><h1>Hold on</h1>'),
    ("bot_check", "<title>Forum - Please wait for verification</title><p>Please wait for verification</p>"),
    ("bot_check", "<title>Access Denied</title><h1>Access Denied</h1><p>Reference 18.4f</p>"),
    ("bot_check", "<p>Our systems have detected unusual traffic from your network. Try again later.</p>"),
    ("bot_check", '<iframe src="/_Incapsula_Resource?x=1"></iframe>'),
    ("captcha", '<h2>Please verify you are a human</h2><div class="h-captcha"></div>'),
    ("captcha", '<title>Shop</title><form><div class="g-recaptcha"></div><button>Go on</button></form>'),
    ("consent", "<h1>Your choices</h1><p>We and 40 partners store cookies.</p><input type=submit value='I agree'>"),
    (
        "consent",
        "<h1>Bevor Sie fortfahren</h1><p>Wir verwenden Cookies für Werbung.</p><button>Alle akzeptieren</button>",
    ),
    ("sign_in", f"<title>Reports</title>{MENU}<h1>Hello again</h1>{PASSWORD}"),
    ("sign_in", '<title>Sign in · Gauge</title><a href="/auth/sso">Continue with your company</a>'),
    ("sign_in", f"{MENU}<h1>Spring count</h1><p>You must be logged in to view this thread.</p>"),
    ("not_found", f"<title>Gauge</title>{MENU}<h1>Oops! That page can’t be found.</h1><p>Try a search.</p>"),
    ("not_found", f"<title>Page Not Found | Shop</title><h1>Sorry</h1><ul>{CARDS}</ul>"),
    ("not_found", "<h1>404</h1>"),
    ("not_found", "<h2>Lost?</h2><p>The page you are looking for does not exist.</p>"),
    ("not_found", "<title>Seite nicht gefunden</title><p>Zur Startseite.</p>"),
    ("holding", "<h1>Export</h1><p>Your report is being prepared. Please check back in a minute.</p>"),
    ("holding", "<title>Site under maintenance</title><p>Thank you for your patience.</p>"),
    ("menus_only", f'{MENU}<div class="sidebar"><a href="/join">Join</a></div><div id="x"></div>{SCRIPT}'),
    ("menus_only", f"<header>Gauge {MENU}</header><main></main><footer>All rights reserved</footer>"),
]
PAGES = {
    "long, about a 404": f"<title>404 Not Found</title><h1>404 Not Found</h1>{PROSE * 12}",
    "short, about a 404": f"<h1>404 Not Found: what it means</h1>{PROSE * 2}",
    "a status code's reference": f"<h1>404 Not Found</h1>{PROSE}<pre>HTTP/1.1 404 Not Found</pre>",
    "a dated post": f'<meta name="date" content="2024-03-01"><h1>Are you a robot?</h1>{PROSE * 3}',
    "quotes a check": '<h1>Puzzles</h1><p>Sites say "verify you are human" more and more.</p>',
    "about CAPTCHAs": f"<h1>CAPTCHA</h1>{PROSE * 8}",
    "a contact form": '<h1>Contact</h1><form><textarea></textarea><div class="g-recaptcha"></div></form>',
    "a sign-in box beside it": f"<aside>{PASSWORD}</aside><h1>Closed today</h1><p>Back on Monday.</p>",
    "a sign-in form below it": f"<h1>Spring count</h1>{PROSE * 3}{PASSWORD}",
    "help with signing in": f"<h1>Sign in</h1>{PROSE * 7}{PASSWORD}",
    "a banner over it": f"<h1>Spring count</h1>{PROSE * 2}{BANNER}",
    "a listing": f"<h1>Waders</h1><ul><li>Personalised{'<li>Waders in green, from stock' * 40}</ul>{BANNER}",
    "a cookie policy": f"<h1>Cookie policy</h1><p>Our cookies last a year.</p>{BANNER}",
    "an index": f'{MENU}<h1>Index of /</h1><a href="a.csv">a.csv</a>',
    "contents in a menu": f"<main>{MENU}</main>",
    "one line": f"{MENU}<p>Closed today.</p>",
}


def wall(html, **view):
    return convert_html(html, "https://example.com/", View(**view)).wall


@pytest.mark.parametrize(("kind", "html"), WALLS, ids=[f"{kind}-{n}" for n, (kind, _) in enumerate(WALLS)])
def test_a_wall_is_named(kind, html):
    assert wall(html) == kind


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_not_a_wall(name):
    assert wall(PAGES[name]) is None


@pytest.mark.parametrize("view", [{"selector": "h1"}, {"exclude": "p"}, {"format": "html"}, {"format": "text"}])
def test_every_view_judges_the_whole_page(view):
    assert wall("<h1>Lost?</h1><p>This page does not exist.</p>", **view) == "not_found"
    assert wall(PAGES["long, about a 404"], **view) is None
