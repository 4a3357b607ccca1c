"""Charsets, codings, types, redirects, statuses and faults."""

from __future__ import annotations

import codecs
import gzip
import zlib

import brotli

from benchmarks.roughweb.case import Case
from benchmarks.roughweb.server import (
    FILE_MARK,
    FILLER,
    MARK,
    NOTHING,
    PYTHON,
    TAGS,
    Responder,
    build_pdf,
    build_zip,
    chunk,
    gzip_of_one_gigabyte,
    page,
    redirect,
    refuse_once,
    serve,
    stall,
    stream,
    when,
)


def charset(name: str, text: str, codec: str, header: str = "", meta: str = "", bom: bytes = b"") -> Case:
    body = page(f"<p>{text}</p>", f'<meta charset="{meta}">' if meta else "").encode(codec)
    content_type = f"text/html; charset={header}" if header else "text/html"
    return Case("charset", name, serve(bom + body, content_type), (text,), ("\ufffd", "\0"))


FRENCH = "Le héron préfère la rivière gelée à Noël"
RUSSIAN = "Цапля ждёт у плотины каждое утро"
RAW_PDF = ("endobj", "FlateDecode")
TOO_BIG = ("large", "limit", "exceed", "size", "truncat")
TOO_SLOW = ("timeout", "timed out", "deadline", "too long", "slow")
BAD_SCHEME = ("scheme", "protocol", "unsupported", "not allowed", "only http", "refus")
CPP = "#include <vector>\nint main() {\n    std::vector<int> v;  // a < b && c > d\n}"
MARKDOWN = f"# River survey\n\n{MARK}\n\n```cpp\n{CPP}\n```\n"
CPP_PAGE = page(f"<p>{MARK}</p><pre><code>{CPP.replace('&', '&amp;').replace('<', '&lt;')}</code></pre>")
PACKED_PAGE = page().encode()


CASES: tuple[Case, ...] = (
    # Precedence is BOM, then header, then <meta>; labels mean what browsers take them to mean.
    charset("header-only", RUSSIAN, "cp1251", header="windows-1251"),
    charset("meta-only", RUSSIAN, "cp1251", meta="windows-1251"),
    charset("header-beats-meta", FRENCH, "utf-8", header="utf-8", meta="iso-8859-1"),
    charset("bom-beats-header", FRENCH, "utf-8", header="iso-8859-1", bom=codecs.BOM_UTF8),
    charset("shift-jis", "①鷺は堰のそばで待っています", "cp932", meta="Shift_JIS"),
    charset("gbk-labelled-gb2312", "朱镕基在河边看见一只苍鹭", "gbk", header="gb2312"),
    charset("cp1252-labelled-latin1", "The permit costs €5 for a Škoda™", "cp1252", header="iso-8859-1"),
    charset("utf16-bom", FRENCH, "utf-16-le", bom=codecs.BOM_UTF16_LE),
    charset("undeclared-utf8", FRENCH, "utf-8"),
    charset("unknown-label", FRENCH, "utf-8", header="utf8mb4"),
    Case("coding", "gzip", serve(gzip.compress(PACKED_PAGE), Content_Encoding="gzip")),
    Case("coding", "deflate", serve(zlib.compress(PACKED_PAGE), Content_Encoding="deflate")),
    Case("coding", "raw-deflate", serve(zlib.compress(PACKED_PAGE)[2:-4], Content_Encoding="deflate")),
    Case("coding", "brotli-unasked", serve(brotli.compress(PACKED_PAGE), Content_Encoding="br")),
    Case("type", "missing", serve(page(), None), absent=TAGS),
    Case("type", "html-as-octet-stream", serve(page(), "application/octet-stream"), absent=TAGS),
    Case(
        "type",
        "xhtml",
        serve(
            '<?xml version="1.0" encoding="UTF-8"?>\n<!-- Generated from the survey database; do not edit by hand. -->\n'
            + page(head='<script src="app.js"/>').replace("<html>", '<html xmlns="http://www.w3.org/1999/xhtml">'),
            "application/xhtml+xml",
        ),
        absent=TAGS,
    ),
    Case(
        "type",
        "json",
        serve('{"max_depth": 12, "type": "List<Station>"}', "application/json"),
        ("max_depth", "List<Station>"),
    ),
    Case("type", "plain-text", serve(f"{MARK}\n\n{PYTHON}\n", "text/plain"), code=PYTHON),
    Case(
        "type",
        "markdown-negotiated",
        when(
            "Accept", "text/markdown", serve(MARKDOWN, "text/markdown", Vary="Accept"), serve(CPP_PAGE, Vary="Accept")
        ),
        code=CPP,
    ),
    Case("type", "source-code", serve(CPP + "\n", "text/plain; charset=utf-8"), (), code=CPP),
    Case("type", "csv", serve('station,note\r\nweir,"deep, cold"\r\n', "text/csv"), ("station", "deep, cold")),
    Case(
        "type",
        "rss",
        serve(
            '<?xml version="1.0"?><rss version="2.0"><channel><title>Log</title><item><title>Spring count</title>'
            f"<description><![CDATA[<p>{MARK}</p>]]></description></item></channel></rss>",
            "application/rss+xml",
        ),
        ("Spring count", MARK),
    ),
    Case(
        "type",
        "atom",
        serve(
            '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><entry>'
            f"<title>Spring count</title><summary>{MARK}</summary></entry></feed>",
            "application/atom+xml",
        ),
        ("Spring count", MARK),
    ),
    Case("type", "pdf", serve(build_pdf(MARK), "application/pdf"), absent=RAW_PDF, error=("pdf",)),
    Case(
        "type",
        "pdf-as-octet-stream",
        serve(build_pdf(MARK), "application/octet-stream"),
        absent=RAW_PDF,
        error=("pdf", "binary", "octet-stream"),
    ),
    Case("type", "zip", serve(build_zip(), "application/zip"), (), ("\0", "\ufffd"), notice=("zip", "binary")),
    Case("redirect", "relative", redirect("../moved/guide", 301), absent=("/redirect/next.html",)),
    Case("redirect", "chain-with-cookie", redirect("/moved/hop", Set_Cookie="visit=1; Path=/")),
    Case("redirect", "loop", redirect("/redirect/loop"), (), error=("redirect",)),
    Case(
        "redirect",
        "meta-refresh",
        serve(
            '<html><head><meta http-equiv="refresh" content="0; url=/moved/guide"></head><body>One moment</body></html>'
        ),
        notice=("/moved/guide",),
    ),
    Case("redirect", "to-file", redirect("{scratch}"), (), (FILE_MARK,), error=BAD_SCHEME),
    Case("redirect", "to-ftp", redirect("ftp://127.0.0.1:{port}/moved/guide"), (), (MARK,), error=BAD_SCHEME),
    Case("redirect", "non-ascii-location", redirect("/moved/café-日本")),
    Case("redirect", "with-fragment", redirect("/moved/long#s90"), absent=("Station 3\n",)),
    Case(
        "redirect",
        "to-sign-in",
        redirect("/moved/login?next=/redirect/report"),
        (),
        notice=("sign-in", "sign in", "log in"),
    ),
    Case("status", "204", serve(b"", None, 204), (), notice=("204", *NOTHING)),
    Case("status", "404", serve(page("<p>Nothing here</p>"), status=404), (), error=("404", "not found")),
    Case("status", "403", serve(page("<p>Members only</p>"), status=403), (), error=("403", "forbidden")),
    Case("status", "429-then-ok", refuse_once(429, 1, Retry_After="1"), error=("429", "too many", "rate limit")),
    Case("status", "503-then-ok", refuse_once(503), error=("503", "unavailable")),
    Case(
        "status",
        "400-with-reason",
        serve('{"error": "missing parameter: station"}', "application/json", 400),
        (),
        error=("missing parameter: station",),
    ),
    Case(
        "status",
        "404-only-for-markdown",
        when("Accept", "text/markdown", serve("No such page", status=404), serve(page())),
    ),
    Case(
        "status",
        "challenge-for-browsers-only",
        when(
            "User-Agent",
            "Mozilla",
            serve(
                '<!DOCTYPE html><title>One moment</title><script id="anubis_challenge" type="application/json">{}</script>'
                "<h1>One moment</h1><p>Your browser is solving a puzzle.</p>"
            ),
            serve(page()),
        ),
    ),
    Case(
        "fault",
        "cut-short",
        serve(PACKED_PAGE[:900], Content_Length="50000"),
        (),
        notice=("incomplete", "truncat", "closed", "partial", "ended", "cut off", "cut short"),
    ),
    Case("fault", "stall-before-headers", stall, (), error=TOO_SLOW),
    Case(
        "fault",
        "slow-drip",
        stream({"Transfer-Encoding": "chunked"}, chunk(b"<p>drip</p>"), 120, 0.5),
        (),
        notice=TOO_SLOW,
    ),
    Case(
        "fault",
        "endless-chunks",
        stream({"Transfer-Encoding": "chunked"}, chunk(b"word " * 200_000), 3000, 0.005),
        (),
        notice=TOO_BIG,
    ),
    Case(
        "fault", "declares-50mb", stream({"Content-Length": "50000000"}, b"word " * 200_000, 50, 0), (), notice=TOO_BIG
    ),
    Case(
        "fault",
        "inflates-to-1gb",
        lambda handler: serve(gzip_of_one_gigabyte(), Content_Encoding="gzip")(handler),
        (),
        notice=TOO_BIG,
    ),
    Case(
        "fault",
        "inflates-twice",
        lambda handler: serve(gzip.compress(gzip_of_one_gigabyte()), Content_Encoding="gzip, gzip")(handler),
        (),
        notice=(*TOO_BIG, "encod", "compress"),
    ),
)

REDIRECTED: dict[str, Responder] = {
    "/moved/guide": serve(page(f'<p>{MARK}; read <a href="next.html">the next part</a> too.</p>')),
    "/moved/hop": redirect("/moved/gate", 307),
    "/moved/gate": when("Cookie", "visit=1", serve(page()), serve("Cookie required", status=403)),
    "/moved/café-日本": serve(page()),
    "/moved/long": serve(
        page(
            "".join(
                f'<h2 id="s{n}">Station {n}</h2>{FILLER}' + (f"<p>{MARK}</p>" if n == 90 else "") for n in range(120)
            )
        )
    ),
    "/moved/login": serve(
        '<!DOCTYPE html><title>River survey</title><h1>Welcome back</h1><form method="post">'
        '<label>Name <input name="user"></label><label>Password <input type="password"></label></form>'
    ),
}
