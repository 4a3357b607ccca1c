"""An operation of an OpenAPI or Swagger description, with all that is needed to call it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from urllib.parse import unquote

from websum.core.document import Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.excerpt.lookup.values import Node, in_pieces
from websum.runtime.deadline import checkpoint
from websum.text.words import fold, terms

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
_PATH = re.compile(
    rf"(?:\b({'|'.join(_METHODS)}) +`?)?(?:https?://[^/\s]+|(?<![\w/#]))(/[^\s,;?`'\"()]*)", re.IGNORECASE
)
_PLACEHOLDER = re.compile(r"\{[^{}/]*\}|(?<=/):\w+|<[^<>/]*>")
_VERBS = {
    "get": "get list fetch retrieve read search find",
    "post": "create add make register upload submit send",
    "put": "update replace change edit set",
    "patch": "update change edit modify",
    "delete": "delete remove cancel",
}
_GENERAL_TERMS = "api endpoint operation request body response parameter field schema path method call query required"
_ABOUT_REQUEST = re.compile(r"\b(?:param|body|payload|field|argument|header|auth|scope)", re.IGNORECASE)
_ABOUT_RESPONSE = re.compile(r"\b(?:respon|returns?\b|status code|error|fail|[2-5]\d\d\b)", re.IGNORECASE)
_ABOUT_ACCESS = re.compile(r"\b(?:auth|scope|security|base url|server|host\b|api key|log ?in\b)", re.IGNORECASE)
_ABOUT_ALL = re.compile(
    r"\b(?:all|every|list(?: the| of)?|which|what)(?: \w+)? (?:endpoints|operations|routes|paths)\b", re.I
)
_TOPICAL = ("tags", "summary", "security")  # These fields say what an operation is about.
_MOST_OPERATIONS = 6
_LARGE = 2500  # A schema with more characters may not fit, so the server and the authentication come before it.
_LONG_ASIDE = 400  # An extension or description with more characters waits until the schemas are shown.


def is_api(root: Node) -> bool:
    return bool(root.at("openapi") or root.at("swagger"))


def operations(root: Node) -> Iterator[Node]:
    for holder in filter(None, (root.at("paths"), root.at("webhooks"))):
        for item in holder.members():
            checkpoint()
            yield from (operation for operation in _path_item(root, item).members() if operation.name in _METHODS)


def _path_item(root: Node, item: Node) -> Node:
    """The operations of a path may stand elsewhere in the file, behind a `$ref`. They keep the path as their place."""
    reference = item.scalar("$ref")
    target = root.pointed_at(unquote(reference[1:])) if reference.startswith("#/") else None
    return replace(target, path=item.path) if target else item


def _holder(root: Node, operation: Node) -> Node:
    """The path item that an operation belongs to."""
    return _path_item(root, root.at(*operation.path[:2]) or operation)


def look_up_operation(scope: Passage, root: Node, question: str, keywords: Sequence[str]) -> Lookup | None:
    """Find the operation that a question names or describes, a list of operations, or how to authenticate."""
    known = [operation for operation in operations(root) if scope.start <= operation.value.start < scope.end]
    chosen = _named(known, question)
    is_sure = bool(chosen)
    if not chosen and _ABOUT_ALL.search(question):
        return _listing(scope, known, question)
    if not (chosen := chosen or _described(known, question, _named(known, ", ".join(keywords)))):
        access = _access(root, None) if _ABOUT_ACCESS.search(question) else []
        return lookup_in(scope, access, is_complete=False)
    chosen = chosen[:_MOST_OPERATIONS]
    passages = [passage for operation in chosen for passage in _all_about(root, operation, question)]
    passages = [piece for passage in passages for piece in in_pieces(passage)]
    return lookup_in(scope, passages, is_complete=is_sure)


def _named(known: list[Node], text: str) -> list[Node]:
    """The operations that `text` names by path, with the method if it is given, or by operationId."""
    named: list[Node] = []
    for method, path in _PATH.findall(text):
        on_path = _on_path(known, _PLACEHOLDER.sub("{}", path.rstrip(".:!")).rstrip("/").lower())
        methods = {method.lower()} if method else {word.lower() for word in re.findall(r"\b[A-Z]+\b", text)}
        named += [operation for operation in on_path if operation.path[2] in methods] or on_path * (not method)
    identifiers = {fold(word) for word in re.findall(r"[\w./-]*\w", text) if re.search(r"[a-z][A-Z]|\w[_./-]\w", word)}
    if identifiers and not named:
        named = [operation for operation in known if fold(operation.scalar("operationId")) in identifiers]
    return list(dict.fromkeys(named))


def _on_path(known: list[Node], asked: str) -> list[Node]:
    """The operations on a path, which may have its placeholders filled in, or more or less of a server's prefix."""
    steps = asked.split("/")[1:]

    def closeness(operation: Node) -> tuple[bool, int, int]:
        own = _PLACEHOLDER.sub("{}", operation.path[1]).rstrip("/").lower().split("/")[1:]
        pairs = list(zip(reversed(own), reversed(steps), strict=False))
        same = sum(listed == given for listed, given in pairs)
        fits = all(listed in (given, "{}") for listed, given in pairs)
        fits = fits and (own == steps or any(listed == given != "{}" for listed, given in pairs))
        return fits, same, -abs(len(own) - len(steps))

    scores = [closeness(operation) for operation in known]
    best = max(scores, default=(False, 0, 0))
    return [operation for operation, score in zip(known, scores, strict=True) if score == best and best[0]]


def _described(known: list[Node], question: str, guessed: list[Node]) -> list[Node]:
    """The operation whose summary or name the question repeats best. The caller's keywords break a tie."""
    asked = set(terms(question)) | set(question.lower().split()) & {*_METHODS}
    asked -= set(terms(_GENERAL_TERMS))
    scores: dict[Node, float] = {}
    for operation in known if asked else ():
        checkpoint()
        verbs = set(terms(_VERBS.get(operation.name, ""))) | {operation.name}
        titles = (
            operation.scalar("summary")[:200],
            operation.scalar("operationId"),
            _PLACEHOLDER.sub("", operation.path[1]),
        )
        subjects = [set(terms(" ".join(re.split(r"(?<=[a-z])(?=[A-Z])|_", title)))) - verbs for title in titles]
        acts = bool(asked & verbs)
        # The score has two parts: how much of a title the question repeats, and how much of the question it explains.
        repeated = max((len(nouns & asked) + acts) / (len(nouns) + 1) if nouns & asked else 0 for nouns in subjects)
        explained = len(asked & verbs.union(*subjects)) / len(asked)
        if repeated + 0.3 * (operation in guessed) > 0.65 or (explained == 1 and len(asked) > 1):
            scores[operation] = repeated / 2 + explained + 0.3 * (operation in guessed)
    best = max(scores.values(), default=0)
    chosen = [operation for operation, score in scores.items() if score == best > 0]
    return chosen if len(chosen) <= 2 else []


def _listing(scope: Passage, known: list[Node], question: str) -> Lookup | None:
    """List each operation by its path and summary. If the question names a subject, list only those on it."""
    subject = set(terms(question)) - set(terms(f"{_GENERAL_TERMS} all every list route available exist offer"))
    about = [
        op for op in known if not subject or subject & set(terms(" ".join((op.path[1], *map(op.scalar, _TOPICAL)))))
    ]
    titled = ((op, op.at("summary") or op.at("operationId") or next(op.members(), op)) for op in about)
    titles = [replace(title.passage(), path=op.path[1:]) for op, title in titled]
    return lookup_in(scope, titles, is_complete=True)


def _all_about(root: Node, operation: Node, question: str) -> list[Passage]:
    """The parts of an operation, with what the question is about first."""
    question = _PATH.sub(" ", question)  # A path such as `/returns` or `/auth` says nothing of what is wanted.

    def with_referred(passages: list[Passage]) -> list[Passage]:
        return [*passages, *(piece for node in root.referred(passages) for piece in node.without_examples())]

    def is_aside(member: Node) -> bool:
        name = member.name
        return name in ("responses", "callbacks") or (
            member.size > _LONG_ASIDE and name.startswith(("x-", "description"))
        )

    members = list(operation.members())
    runs = [list(run) for aside, run in groupby(members, is_aside) if not aside]
    own = [piece for run in runs for piece in _joined(operation, run, run[0] == members[0])]
    shared = _holder(root, operation).at("parameters")
    request = with_referred([*own, *(shared.without_examples() if shared else ())])
    described = [member.passage() for member in members if member.name == "description"]
    access = _access(root, operation)
    responses = operation.at("responses")
    answers = sorted(responses.members() if responses else (), key=lambda node: node.name not in question)
    if not _ABOUT_RESPONSE.search(question):
        successes = [] if _ABOUT_REQUEST.search(question) else [node for node in answers if node.name[:1] in "23d"]
        results = with_referred([piece for node in successes for piece in node.without_examples()])
        first = [*own[:1], *access] if _ABOUT_ACCESS.search(question) else []
        early = list(takewhile(lambda passage: passage.end - passage.start < _LARGE, request))
        return [*first, *early, *access, *request, *described, *results] or [operation.passage()]
    results = [passage for node in answers for passage in with_referred(node.without_examples())]
    return [*request, *results, *access] if _ABOUT_REQUEST.search(question) else [*own[:1], *results, *access]


def _joined(operation: Node, run: list[Node], is_first: bool) -> list[Passage]:
    """Join neighbouring members into passages, leaving out their long examples."""
    start, end = (operation if is_first else run[0]).value.start, run[-1].value.end
    pieces = (replace(p, start=max(p.start, start), end=min(p.end, end)) for p in operation.without_examples())
    return [replace(p, path=operation.path) if p.start == start else p for p in pieces if p.start < p.end]


def _access(root: Node, operation: Node | None) -> list[Passage]:
    """The server and the authentication in force: the operation's own, or else the description's."""
    holders = [operation, _holder(root, operation), root] if operation else [root]
    servers, security = (
        next(filter(None, (holder.at(name) for holder in holders)), None) for name in ("servers", "security")
    )
    schemes = root.at("components", "securitySchemes") or root.at("securityDefinitions")
    required = security.passage().text if security else ""
    used = [node for node in schemes.members() if node.name in required or not operation] if schemes else []
    nodes = (servers, *map(root.at, ("schemes", "host", "basePath")), security, *used)
    return [node.passage() for node in nodes if node]
