"""The model's part of `websum doctor`: each check says what it saw and how to mend it."""

from __future__ import annotations

import math
import re
import time
from dataclasses import dataclass
from typing import Literal

from websum.core.errors import ModelError
from websum.core.prompt_files import load_prompt
from websum.llm.answer import ALLOW_MORE_TIME, Answer
from websum.llm.capacity import Speed
from websum.llm.model import Model, fill_prompt
from websum.llm.refusal import DOCTOR, UNANSWERED
from websum.llm.server import Listing
from websum.text.locate import QuoteFinder

SAMPLE_QUESTION = "How long may a book be borrowed?"
SAMPLE_ANSWER = "Members may keep a book for 21 days, but may not renew it while another member is waiting."
_ANSWER_SECONDS = 60  # The sample's answer may take this long, unless SUMMARIZER_TIMEOUT is set.
_LOADING_SECONDS = 300
_SMALL_WINDOW = 8192
_SLOW_READING = 200  # At so few tokens a second, a client without progress gets under 5,000 tokens read.
_SLOW_WRITING = 8
_ENLARGE = "Raise it with llama-server -c, OLLAMA_CONTEXT_LENGTH, vLLM's --max-model-len or LM Studio's load settings."


@dataclass(frozen=True, slots=True)
class Finding:
    """The outcome of one check of `websum doctor`."""

    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


async def diagnose_model(model: Model, *, template: str | None = None) -> list[Finding]:
    """Check the model with one small completion, with `template` in place of the built-in prompt. This never raises."""
    try:
        listing = await model.listing()
    except ModelError as error:
        return [Finding("model server", "warn" if error.code == "no_model" else "fail", error.message, error.hint)]
    # A hosted server may be slow to list its models, and still answer a prompt.
    if listing.refusal and listing.refusal.status < 0 and listing.refusal.status != UNANSWERED:
        return [_failed("model server", model.failure(listing.refusal), model)]
    findings = [Finding("model server", "ok", f"{model.settings.redact(model.settings.base_url or '')} answers.")]

    prompt = fill_prompt(
        template or load_prompt("snippet_extractor"), context=SAMPLE_QUESTION, document=load_prompt("doctor_sample")
    )
    prompt = f"Check {time.time_ns()}.\n\n{prompt}"  # A prompt from the server's cache would show no speed.
    allowed = model.settings.summarizer_timeout
    try:
        await model.get_ready(time.monotonic() + (allowed or _LOADING_SECONDS))
        model.pace.speed, started = Speed(), time.monotonic()  # What is seen now replaces what was remembered.
        answer = await model.ask(prompt, max_tokens=200, deadline=started + (allowed or _ANSWER_SECONDS))
        outcome = [_speed(model, time.monotonic() - started), _quoting(answer)]
    except ModelError as error:
        # Only a completion judges the key: Anthropic refuses at /models a bearer key that it takes for completions.
        if error.code in ("model_unauthorized", "model_unreachable", "no_model"):
            return [_failed("model server", error, model)]
        outcome = [_failed("model answer", error, model)]
    # These come after the request, as some servers know them only once the model is loaded.
    return [*findings, _name(await model.listing(), model.settings.model_name, outcome), await _window(model), *outcome]


def _failed(name: str, error: ModelError, model: Model) -> Finding:
    complaint = f" It said: {model.last_complaint}" if model.last_complaint else ""
    fix = error.hint.replace(DOCTOR, "").strip() or "See the server's log."
    return Finding(name, "fail", error.message + complaint, fix)


def _name(listing: Listing, name: str, outcome: list[Finding]) -> Finding:
    """Check MODEL_NAME. One that is not listed is no fault if the server answered to it."""
    if listing.has(name):
        return Finding("model name", "ok", f"{name} is listed.")
    names = listing.offered_instead(name)
    if outcome[0].status != "fail":
        listed = f" It lists {names}." if names else ""
        return Finding("model name", "ok", f"The server answered to {name}.{listed}")
    if not listing.models:
        fix = "Load one, and check that BASE_URL ends in /v1."
        return Finding("model name", "warn", "The server lists no models.", fix)
    fix = f"Set MODEL_NAME to one of: {names or 'those that it lists'}."
    return Finding("model name", "warn", f"{name} is not listed.", fix)


async def _window(model: Model) -> Finding:
    size, reported = await model.window(), (await model.listing()).window
    if not reported and "max_context_length" not in model.settings.model_fields_set:
        detail = f"The server does not report it, so {size:,} tokens are assumed until it refuses a prompt."
        return Finding("model window", "warn", detail, "Set MAX_CONTEXT_LENGTH to the real window.")
    detail = f"{size:,} tokens, {'as the server reports' if size == reported else 'from MAX_CONTEXT_LENGTH'}."
    if size >= _SMALL_WINDOW:
        return Finding("model window", "ok", detail)
    fix = _ENLARGE if size == reported else "Raise MAX_CONTEXT_LENGTH if the model allows it."
    return Finding("model window", "warn", f"{detail} Long pages take many requests.", fix)


def _speed(model: Model, seconds: float) -> Finding:
    reading, writing = model.pace.speed.reading, model.pace.speed.writing
    rates = [f"{verb} about {rate:,.0f}" for verb, rate in (("reads", reading), ("writes", writing)) if rate]
    detail = f"The sample took {seconds:.1f} s" + (f"; it {' and '.join(rates)} tokens a second." if rates else ".")
    if (reading or math.inf) >= _SLOW_READING and (writing or math.inf) >= _SLOW_WRITING:
        return Finding("model speed", "ok", detail)
    fix = "Use a faster model, or bound its reading with WEBSUM_MODEL_INPUT_TOKENS."
    return Finding("model speed", "warn", detail, fix)


def _quoting(answer: Answer) -> Finding:
    """Check that the model quoted the sample's answer word for word, and little else."""
    said, sample = answer.text, load_prompt("doctor_sample")
    fix = "Use a stronger instruction-tuned model. Replies stay exact, as the built-in ranker serves in its place."
    quoted = [sample[start:end] for _, start, end in QuoteFinder([sample]).find(said)]
    if any(SAMPLE_ANSWER.rstrip(".") in quote for quote in quoted):
        if sum(map(len, quoted)) > len(sample) / 2:
            return Finding("model quoting", "warn", "It copied most of the sample instead of choosing.", fix)
        return Finding("model quoting", "ok", "It quoted the sample's answer.")
    if answer.finish == "filter" and (error := answer.interruption):
        return Finding("model quoting", "fail", error.message, "Use another model.")
    if answer.finish == "time":
        return Finding("model quoting", "warn", "It had not finished when time ran out.", ALLOW_MORE_TIME)
    if re.search(r"\b21 days\b", said):
        return Finding("model quoting", "warn", "It found the answer but did not quote it exactly.", fix)
    return Finding("model quoting", "fail", "It did not quote the sample's answer.", fix)
