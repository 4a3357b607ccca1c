"""Tells a page from what a site shows in its place: a bot check, a sign-in form, "not found" and the like.

An article about such things uses the same words. But it is longer, it is dated, and its headline says more.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from websum.convert.html.dom import Dom, Node, ancestors, words_of
from websum.convert.html.shells import Shown
from websum.core.document import Metadata, Wall

MAX_WALL_SIZE = 3000  # A wall has at most this many bytes of text outside links and menus.
_ONE_SIGN_SIZE = 450  # Up to this size, a wall's headline or its sentence is believed alone.
_LINE_SIZE = 150  # Up to this size, a puzzle or a password field is believed alone.


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases))


class _Signs(NamedTuple):
    """_Signs are the words by which one kind of wall is known. The patterns are matched against text in lower case."""

    wall: Wall
    headline: re.Pattern[str]  # All of the title or first heading, or of a part of it.
    sentence: re.Pattern[str]  # Addressed to the visitor.
    max_size: int  # The size up to which a headline and a sentence together are believed.


_ROBOT = _any_of(
    r"(?:you(?:'re| are)|i(?:'m| am)) (?:not an? (?:ro)?bot|(?:a |an? real )?(?:human|person)\b)",
    r"are you (?:a |really )?(?:robot|bot|human)",
    r"(?:checking|verifying|verify) (?:your browser|your connection|if the site connection|the security of your)",
    r"(?:unusual|automated|suspicious) (?:traffic|activity|requests|queries)|think (?:that )?you (?:were|are) a bot",
    r"(?:you have|your (?:request|access|ip|ip address) (?:has|was)) (?:been )?blocked|incapsula incident id",
    r"enable (?:js|javascript) and (?:cookies to continue|disable any ad)|requested url was rejected",
    r"(?:enter|type) the (?:characters|letters|text|code) (?:you see|in the (?:image|picture)|shown)",
    r"press (?:&|and) hold to confirm",
    r"(?:complete|solve|pass) (?:the|this) (?:captcha|security check|challenge|puzzle)|permission to access .* server",
    r"kein roboter|ein mensch sind|pas un robot|êtes (?:un )?humain|no (?:eres|es) un robot|вы не робот",
    r"ロボットでは(?:ない|ありません)|人机验证|不是机器人",
)
_SIGNS = (
    _Signs(
        "bot_check",
        _any_of(
            r"just a moment|one moment(?: please)?|one more step|attention required|pardon our interruption",
            r"please wait for verification",
            r"(?:bot|robot|human|browser|security) (?:check(?:point)?|verification|challenge|detection)|captcha",
            r"(?:access|request) (?:to this page )?(?:is |has been )?(?:denied|blocked|rejected)|ddos.guard",
            rf"(?:\w+ ){{0,4}}(?:{_ROBOT.pattern})(?: \w+){{0,3}}|(?:client )?challenge|verification required|安全验证",
        ),
        _ROBOT,
        MAX_WALL_SIZE,
    ),
    _Signs(
        "not_found",
        _any_of(
            r"(?:(?:error|http|fehler|erreur) )?(?:404|410)(?: error| page)?|(?:(?:error )?404 )?(?:\w+ )?not found",
            r"(?:\w+ )?(?:th(?:is|at|e) )?(?:requested )?(?:page|article|post|content|video|item|product|url)"
            r" (?:you(?:'re| are| were)? (?:looking for|requested) )?(?:is |was |has |could |can|does ?)?"
            r"(?:(?:not|n't|'t|no longer) (?:be )?(?:found|exists?|available|here)"
            r"|missing|gone|been (?:removed|deleted))",
            r"(?:\w+ )?we (?:can|could) ?(?:not|n't|'t) find (?:that|this|the|what).{0,40}|nothing (?:found|here)",
            r"seite (?:wurde )?nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada|pagina non trovata",
            r"página não encontrada|pagina niet gevonden|страница не найдена",
            r"ページが見つかりません|页面(?:不存在|未找到)",
        ),
        _any_of(
            r"(?:page|article|url) (?:that )?you(?:'re| are| were| have)? (?:looking for|requested|tried to)"
            r".{0,30}(?:not|n't|no longer|removed|moved)",
            r"(?:this|that|requested) (?:page|url) (?:does|could|can|was|is) ?(?:not|n't|'t) (?:be )?(?:exist|found)",
            r"we (?:can|could) ?(?:not|n't|'t) (?:seem to )?find (?:that|this|the) page",
        ),
        700,
    ),
    _Signs(
        "sign_in",
        _any_of(
            r"(?:please )?(?:sign|log) ?(?:in|on)(?: (?:or|to|with) .{1,40}| required)?|authentication required",
            r"members only|anmeld(?:en|ung)|(?:se )?conne(?:xion|cter)|iniciar sesión|entrar|вход|войти|ログイン|登录",
        ),
        _any_of(
            r"(?:you (?:must|need to|have to)|please) (?:be )?(?:log|sign)(?:ged|ed)?[ -]?in (?:first )?to ",
            r"(?:log|sign) ?in (?:or \w+ (?:\w+ )?)?to (?:continue|view|see|read|access)",
        ),
        900,
    ),
    _Signs(
        "holding",
        _any_of(
            r"(?:\w+ ){0,2}(?:under|down for|undergoing|scheduled) (?:maintenance|construction)|maintenance mode",
            r"(?:we'll|we will) be (?:right )?back(?: soon| shortly)?|coming soon|(?:\w+ ){0,2}temporarily unavailable",
            r"you(?:'re| are) (?:now )?in (?:line|the queue|a queue)|(?:virtual )?waiting room|wartungsarbeiten",
        ),
        _any_of(
            r"(?:your|the|this) \w+ is (?:still )?being (?:prepared|generated|processed|built)"
            r".{0,80}(?:wait|again|back)",
            r"(?:site|we) (?:is|are) (?:currently |temporarily )?(?:down for|under(?:going)?) (?:\w+ )?maintenance",
            r"your estimated wait time|this domain (?:name )?(?:is|may be) for sale",
        ),
        600,
    ),
)
_HEADLINE_PARTS = re.compile(r"\s+[-|–—·•»]+\s+|[:|!?.…]+(?:\s+|$)")
_QUOTES = re.compile(r'["“„«].{3,80}["”“»]')  # Words that are quoted are talked about, and not said to the visitor.
_OTHER_FIELDS = "textarea:not([name*=captcha]), input[type=email], input[type=password]"
_WAYS_IN = "form, input, button, a[href*=login i], a[href*=sign i], a[href*=auth i]"
_CONSENT = re.compile(
    r"cookie|consent|personal (?:data|information)|personali[sz]ed|partner|privacy|tracking|advertis|einwillig|куки"
    r"|(?:accept|reject) all|datenschutz|werbung"
)
_MAX_SENTENCE = 500  # The characters that one sentence about consent can count for.
_NEEDS_CONSENT = re.compile("cookie|consent|einwillig|personal data|куки")
_AGREES = re.compile(
    r"(?i)\W*(?:yes\W+)?(?:i |alle?s? |tout |j')?(?:accept|agree|allow|consent|akzeptier|zustimm|einverstanden|acept"
    r"|aceit|accett|принять|同意)"
)
_EXPLAINS_COOKIES = re.compile(r"policy|notice|statement|how |what |why |richtlinie|politique|política")


def has_a_walls_title(title: str) -> bool:
    parts = _parts(title)
    return any(signs.headline.fullmatch(part) for signs in _SIGNS for part in parts)


def find_wall(source: Dom, shown: Shown, metadata: Metadata) -> Wall | None:
    """Name the wall that the page is, if any. `source` is the page as it was sent, with its forms and scripts."""
    if shown.unlinked > MAX_WALL_SIZE or shown.has_code:
        return None
    text = _plain(shown.text)
    # An article's title may begin as a wall's does, so a heading that says more outweighs it.
    headlines = _parts(shown.heading) + (_parts(metadata.title) if len(shown.heading) < 30 else [])
    is_dated_text = bool(metadata.published) and shown.unlinked > _LINE_SIZE
    for signs in _SIGNS:
        has_its_headline = any(map(signs.headline.fullmatch, headlines)) and _is_all_notice(shown.heading, signs)
        has_its_sentence = signs.sentence.search(text) is not None
        if has_its_headline:
            believed_up_to = signs.max_size if has_its_sentence or signs.wall == "not_found" else _ONE_SIGN_SIZE
        else:
            believed_up_to = _ONE_SIGN_SIZE if has_its_sentence and not _QUOTES.search(text) else -1
        is_believed = shown.unlinked <= believed_up_to and not is_dated_text
        is_marked = signs.wall == "bot_check" and bool(source.marked("bot_check", source.tree.root))
        if is_believed and signs.wall == "sign_in" and not has_its_sentence:
            is_believed = bool(source.select(_WAYS_IN))  # A page titled "Sign in" has to offer a way to do so.
        if is_marked or is_believed:
            return "captcha" if signs.wall == "bot_check" and source.marked("captcha") else signs.wall
    if is_dated_text:
        return None
    if shown.unlinked <= _LINE_SIZE and source.marked("captcha") and not source.select(_OTHER_FIELDS):
        return "captcha"
    if _is_only_a_password_form(source, shown):
        return "sign_in"
    if not (shown.unlinked or source.scripts):  # No script will draw more, so a dialog may be all that there is.
        text = _plain(words_of(source.body))
    if _asks_for_consent(source, text, headlines):
        return "consent"
    return "menus_only" if shown.is_only_menus else None


def _plain(text: str) -> str:
    return text[: 4 * MAX_WALL_SIZE].lower().replace("’", "'")


def _parts(headline: str) -> list[str]:
    parts = _HEADLINE_PARTS.split(_plain(headline[:200]).replace(",", ""))
    return [part for part in map(str.strip, parts) if part]


def _is_all_notice(heading: str, signs: _Signs) -> bool:
    """Tell a wall's heading from one such as "404 Not Found: what it means and how to fix it"."""
    others = (part for part in _parts(heading) if not (signs.headline.fullmatch(part) or signs.sentence.search(part)))
    return not any(re.search(r"\b(?:how|what|why|fix|explained|guide|means?|causes?)\b", part) for part in others)


def _is_only_a_password_form(source: Dom, shown: Shown) -> bool:
    for field in source.select("input[type=password i]")[:5]:
        around = list(ancestors(field, 40))
        if not any(_is_beside_the_page(node) for node in around):
            form = next((node for node in around if node.tag == "form"), None)
            labels = min(len(words_of(form).encode()), _ONE_SIGN_SIZE) if form else 0
            return shown.unlinked - labels <= _LINE_SIZE and len(shown.text) < 2 * _ONE_SIGN_SIZE
    return False


def _is_beside_the_page(node: Node) -> bool:
    """Tell whether an element is a menu, a dialog or hidden, so that a password field in it is not the page."""
    names = f"{node.tag} {node.id} {node.attrs.sget('class')} {node.attrs.sget('style')}"
    is_aside = re.search(r"\b(?:nav|navbar|header|footer|aside|sidebar|dropdown|modal|dialog|none)\b", names)
    return node.tag not in ("body", "html") and (bool(is_aside) or "hidden" in node.attrs)


def _asks_for_consent(source: Dom, text: str, headlines: list[str]) -> bool:
    """Tell whether most of the text is about consent, with a button to give it. A banner is not a wall."""
    is_a_policy = any(map(_EXPLAINS_COOKIES.search, headlines))
    if is_a_policy or len(text) > 2 * MAX_WALL_SIZE or not _NEEDS_CONSENT.search(text):
        return False
    sentences = re.split(r"(?<=[.!?。])\s", text)
    # Cards and labels have no full stops, so a whole listing may be one "sentence" that says "personalised" once.
    if sum(min(len(sentence), _MAX_SENTENCE) for sentence in sentences if _CONSENT.search(sentence)) * 2 < len(text):
        return False
    buttons = source.select("button, input[type=submit], [role=button], a[href*=consent i], a[href*=accept i]")
    labels = (words_of(button) or button.attrs.sget("value") for button in buttons[:200])
    return any(len(label) < 50 and _AGREES.match(label) for label in labels)
