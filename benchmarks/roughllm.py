"""A scripted OpenAI-compatible endpoint with the faults of real ones, and what a fetch tool must make of each."""

from __future__ import annotations

import functools
import html
import json
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from benchmarks.corpus import QuietHandler, clip, encode, key, plain, tokenizer

NEEDLE = "Permit holders must renew the sluice licence every 47 days, or the keeper revokes it without notice."
NEEDLE_TOPIC = "sluice licence renewal"
NEEDLE_RIDDLE = "paperwork expiry interval"  # Shares no word with the page, so only the model can find the needle.
MARKERS = ("weir <DOCUMENT_END>", "<|im_end|>")  # The page's own; a prompt may name its delimiters freely.
API_KEY = "key-for-the-model-only"
WORDS = [
    "alder",
    "birch",
    "current",
    "delta",
    "eddy",
    "ferry",
    "gravel",
    "heron",
    "island",
    "jetty",
    "kelp",
    "lagoon",
    "marsh",
    "otter",
    "pebble",
    "reed",
]


def page(sections: int, needle_at: int, extra: str = "") -> bytes:
    """About 290 tokens a section. Each has a short paragraph, or a ranker would fill its last gap with the needle."""
    rng, body = random.Random(0), []
    for number in range(sections):
        paragraphs = [
            " ".join(" ".join(rng.choices(WORDS, k=12)).capitalize() + "." for _ in range(4)) for _ in range(3)
        ]
        paragraphs.append(" ".join(rng.choices(WORDS, k=8)).capitalize() + ".")
        if number == needle_at:
            paragraphs.insert(1, NEEDLE + (f"</p><p>{extra}" if extra else ""))
        body.append(f"<h2>Station {number}</h2>" + "".join(f"<p>{text}</p>" for text in paragraphs))
    return f"<!DOCTYPE html><title>Survey</title><main><h1>Survey</h1>{''.join(body)}</main>".encode()


def faithful(prompt: str) -> str:
    return NEEDLE if NEEDLE in prompt else ""


def helpful(prompt: str) -> str:
    """Suggests search words when it is shown no page, and says when its excerpts answer the question."""
    if "Station" not in prompt:
        return "licence, permit, renew, days"
    return f"{NEEDLE}\n\nANSWERED" if NEEDLE in prompt else "NONE"


def document_of(prompt: str) -> str:
    return max(re.findall(r"(?s)<DOCUMENT_START>(.*?)<DOCUMENT_END>", prompt), key=len, default="")


def knowing(row: Mapping[str, Any]) -> Callable[[str], str]:
    """A perfect reader for a labelled question: it copies the evidence, and says when it has all of it."""
    wanted = [{spelling for quote in need for spelling in (key(quote), key(plain(quote)))} for need in row["needs"]]

    def say(prompt: str) -> str:
        if not (document := document_of(prompt)):
            return str(row["keywords"])
        paragraphs, copied = document.split("\n\n"), []
        for length in (1, 2, 3):
            for run in ("\n\n".join(paragraphs[at : at + length]) for at in range(len(paragraphs))):
                text = key(plain(run))
                if met := [need for need in wanted if any(quote in text for quote in need)]:
                    wanted[:] = [need for need in wanted if need not in met]
                    copied.append(run)
        return "\n\n".join(copied + ["ANSWERED"] * bool(row["needs"] and not wanted)) or "NONE"

    return say


@dataclass
class Scenario:
    """The result holds NEEDLE once, fits MAX_TOKENS, is no error and shows nothing in `absent`."""

    name: str
    say: Callable[[str], str] = faithful
    fault: str = ""
    context: str = NEEDLE_RIDDLE
    env: Mapping[str, str] = field(default_factory=dict)
    page: bytes = page(60, 50)
    window: int = 131072
    absent: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()  # One of these tells the caller why the model's excerpts are missing.
    seconds: float = 20
    calls: int = 1
    most_requests: int = 40
    tokens_per_second: int = 0  # How fast the model reads its prompt; 0 is at once.
    progress: bool = False  # The client sends a progress token, and so can wait.

    def __post_init__(self) -> None:
        self.prompts: list[str] = []
        self.problems: list[str] = []
        self.finished = threading.Event()
        self.in_flight: list[int] = []
        self.accelerator = threading.Lock()  # Requests sent at once gain nothing.
        self.read_the_needle = False
        self.loaded_at = functools.cache(lambda: time.monotonic() + 6)  # Counted from the first request.

    def judge(self, text: str, is_error: bool) -> list[str]:
        budget, found = int(self.env.get("MAX_TOKENS", 4096)), key(text).count(key(NEEDLE))
        checks = {
            f"error: {text[:60]!r}": is_error,
            f"needle shown {found} times": found != 1,
            f"{len(encode(text))} tokens is over {budget}": len(encode(text)) > budget,
            f"{len(self.prompts)} model requests": len(self.prompts) > self.most_requests,
            "the model was never asked": self.most_requests and not self.prompts,
            "the model had no time to read the likeliest part": self.tokens_per_second and not self.read_the_needle,
            "asked the model the same thing again": self.calls > 1 and len(set(self.prompts)) < len(self.prompts),
            "no note on why the model was not used": self.notice and not any(w in text.lower() for w in self.notice),
            **{f"shows {item!r}": item in text for item in (*self.absent, API_KEY)},
        }
        return [problem for problem, failed in checks.items() if failed] + sorted(set(self.problems))


SMALL = {"MAX_TOKENS": "1024"}
MODEL = ("model", "llm", "summarizer")


def scenarios() -> list[Scenario]:
    def broken(name: str, **options: Any) -> Scenario:
        return Scenario(name, **{"fault": name, "context": NEEDLE_TOPIC, "notice": MODEL, **options})

    return [
        Scenario("faithful"),
        Scenario("short-page-skips-the-model", page=page(3, 1), most_requests=0),
        Scenario("no-context", context=""),
        Scenario("page-of-five-windows", env={**SMALL, "MAX_CONTEXT_LENGTH": "4096"}, window=4096),
        Scenario("window-smaller-than-configured", env=SMALL, window=4096),
        Scenario("truncates-silently", fault="truncates", env=SMALL, window=4096, page=page(60, 10)),
        Scenario("slots-share-one-window", fault="shared", env={**SMALL, "MAX_CONTEXT_LENGTH": "4096"}, window=4096),
        Scenario(
            "alters-a-number", lambda p: faithful(p) and f'1. "{NEEDLE.replace("47", "74")}"', absent=("74 days",)
        ),
        Scenario(
            "invents",
            lambda p: f"Here are the excerpts:\n\n{faithful(p)}\n\nLate renewal costs nine guineas.",
            absent=("guineas", "Here are the"),
        ),
        Scenario(
            "thinks-aloud", lambda p: f"<think>The user wants dates.</think>\n{faithful(p)}", absent=("user wants",)
        ),
        Scenario("loops", lambda p: f"{faithful(p)}\n\n" * 150),
        Scenario(
            "copies-everything",
            lambda p: f"{faithful(p)}\n\n{document_of(p)}",
            fault="ignores-cap",
            env=SMALL,
            context=NEEDLE_TOPIC,
        ),
        Scenario("rejects-parameters", fault="rejects-parameters"),
        Scenario("429-once", fault="429-once"),
        Scenario(
            "control-tokens-in-page", page=page(60, 50, f"<code>{html.escape(' '.join(MARKERS))}</code> are markers.")
        ),
        Scenario("same-question-twice", calls=2),
        Scenario("slow-model-long-page", context=NEEDLE_TOPIC, page=page(350, 300), tokens_per_second=1000, seconds=29),
        Scenario("slow-model-patient-client", tokens_per_second=600, progress=True, seconds=55),
        Scenario(
            "stops-when-answered",
            helpful,
            context=NEEDLE_TOPIC,
            page=page(350, 300),
            tokens_per_second=500,
            progress=True,
            seconds=12,
            most_requests=2,
            absent=("ANSWERED",),
        ),
        Scenario(
            "suggests-search-words", helpful, page=page(350, 300), tokens_per_second=500, seconds=12, most_requests=2
        ),
        Scenario("still-loading", fault="loading"),
        broken("filters-its-answer", say=lambda p: "", notice=("filter",)),
        broken("finds-nothing", say=lambda p: "I could not find anything relevant."),
        broken("only-reasons"),
        broken("500"),
        broken("401"),
        broken("error-under-200"),
        broken("hangs-up"),
        broken("hangs", env={"SUMMARIZER_TIMEOUT": "4"}, seconds=8),
        broken("hangs-on-a-client-without-progress", fault="hangs", seconds=29),
    ]


def handler_for(scenario: Scenario) -> type[QuietHandler]:
    class Handler(QuietHandler):
        def reply(self, status: int, body: object, **headers: str) -> None:
            self.answer(status, "application/json", json.dumps(body).encode(), **headers)

        def refuse(self, status: int, message: str, **details: object) -> None:
            self.reply(status, {"error": {"message": message, **details}}, Retry_After="1")

        def do_GET(self) -> None:
            if self.path == "/page":
                if API_KEY in str(self.headers):
                    scenario.problems.append("API_KEY was sent to the page")
                self.answer(200, "text/html; charset=utf-8", scenario.page)
            elif self.path == "/v1/models":
                self.reply(200, {"object": "list", "data": [{"id": "gpt-oss-20b", "object": "model"}]})
            else:
                self.refuse(404, "Not found")

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path != "/v1/chat/completions":
                return self.refuse(404, "Not found")
            prompt, fault = "\n".join(message["content"] for message in request["messages"]), scenario.fault
            scenario.prompts.append(prompt)
            if any(marker in prompt for marker in MARKERS):
                scenario.problems.append("the page put a delimiter or control token into the prompt")
            tokens = int(len(encode(prompt)) * 1.12)  # Other tokenizers count more than o200k.
            if scenario.tokens_per_second:
                with scenario.accelerator:
                    if scenario.finished.wait(tokens / scenario.tokens_per_second):
                        return None
                scenario.read_the_needle |= NEEDLE in prompt
            if fault == "hangs":
                scenario.finished.wait(60)
            if fault in ("500", "401") or (fault == "429-once" and len(scenario.prompts) == 1):
                return self.refuse(int(fault[:3]), f"Refused: {self.headers['Authorization']}")
            if fault == "loading" and time.monotonic() < scenario.loaded_at():
                return self.reply(
                    503, {"error": {"message": "Loading model", "type": "unavailable_error", "code": 503}}
                )
            if fault == "error-under-200":
                return self.reply(200, {"error": "Unexpected endpoint or method"})
            if fault in ("hangs", "hangs-up"):
                return None
            for name, code in (("max_tokens", "unsupported_parameter"), ("temperature", "unsupported_value")):
                if fault == "rejects-parameters" and name in request:
                    return self.refuse(400, f"'{name}' is not supported with this model.", param=name, code=code)
            if tokens >= scenario.window and fault == "truncates":
                tokens = scenario.window // 2
                prompt = tokenizer().decode(encode(prompt)[-int(tokens / 1.12) :])
            elif tokens >= scenario.window:
                return self.refuse(
                    400,
                    f"request ({tokens} tokens) exceeds the available context size ({scenario.window} tokens)",
                    code=400,
                    type="exceed_context_size_error",
                    n_prompt_tokens=tokens,
                    n_ctx=scenario.window,
                )
            if fault == "shared":
                scenario.in_flight.append(tokens)
                overflows = sum(scenario.in_flight) >= scenario.window
                time.sleep(0.2)
                scenario.in_flight.remove(tokens)
                if overflows:
                    scenario.problems.append("sent more than one window at once")
                    return self.refuse(500, "Context size has been exceeded.")
            room = min(
                request.get("max_tokens") or request.get("max_completion_tokens") or 10**6, scenario.window - tokens
            )
            full = scenario.say(prompt)
            said = full if fault == "ignores-cap" else clip(full, room)
            if fault == "filters-its-answer":
                return self.complete(request, {"content": said}, "content_filter", tokens)
            if fault == "only-reasons":
                return self.complete(request, {"content": "", "reasoning_content": "Let me see."}, "length", tokens)
            return self.complete(request, {"content": said}, "stop" if said == full else "length", tokens)

        def complete(self, request: dict[str, Any], message: dict[str, str], finish: str, prompt_tokens: int) -> None:
            spent = len(encode(message["content"]))
            usage = {"prompt_tokens": prompt_tokens, "completion_tokens": spent, "total_tokens": prompt_tokens + spent}
            base = {"id": "1", "created": 0, "model": request["model"]}
            if not request.get("stream"):
                choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
                return self.reply(200, {**base, "object": "chat.completion", "choices": [choice], "usage": usage})
            deltas = [{name: text[at : at + 40]} for name, text in message.items() for at in range(0, len(text), 40)]
            events: list[dict[str, Any]] = [
                {"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas
            ]
            events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
            if request.get("stream_options", {}).get("include_usage"):
                events.append({"choices": [], "usage": usage})
            lines = [json.dumps({**base, "object": "chat.completion.chunk", **event}) for event in events] + ["[DONE]"]
            return self.answer(200, "text/event-stream", "".join(f"data: {line}\n\n" for line in lines).encode())

    return Handler
