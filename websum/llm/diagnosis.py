"""The model's part of `websum doctor`: each check says what it saw and how to mend it."""

from __future__ import annotations

import math
import re
import time
from dataclasses import dataclass
from typing import Literal

from websum.core.errors import ModelError
from websum.core.prompt_files import load_prompt
from websum.llm.answer import Answer
from websum.llm.listing import Listing, is_same_model
from websum.llm.model import Model, out_of_time
from websum.llm.prompt_text import fill_prompt

SAMPLE_QUESTION = "How long may a book be borrowed?"
SAMPLE_ANSWER = "Members may keep a book for 21 days, but may not renew it while another member is waiting."
_SECONDS = 60
_SMALL_WINDOW = 8192
_SLOW_READING = 200  # Tokens a second. A client without progress then gets under 5,000 tokens read.
_SLOW_WRITING = 8
_NAMES_SHOWN = 8
_ENLARGE = "Raise it with llama-server -c, OLLAMA_CONTEXT_LENGTH, vLLM's --max-model-len or LM Studio's load settings."


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


async def diagnose_model(model: Model, *, template: str | None = None) -> list[Finding]:
    """Makes one small completion, with `template` in place of the built-in prompt. Raises no ModelError."""
    try:
        listing = await model.listing()
        if listing.refusal and (listing.refusal.status < 0 or listing.refusal.status in (401, 403)):
            await model.listed_models()
    except ModelError as error:
        return [_failed("model server", error, model)]
    findings = [Finding("model server", "ok", f"{model.settings.redact(model.settings.base_url or '')} answers.")]
    findings.append(_name(listing, model.settings.model_name))

    prompt = fill_prompt(
        template or load_prompt("snippet_extractor"), context=SAMPLE_QUESTION, document=load_prompt("doctor_sample")
    )
    started = time.monotonic()
    try:
        answer = await model.ask(
            prompt, max_tokens=200, deadline=started + (model.settings.summarizer_timeout or _SECONDS)
        )
    except ModelError as error:
        return [*findings, await _window(model), _failed("model answer", error, model)]
    # The window comes after the request, as Ollama and LM Studio know it only once the model is loaded.
    return [*findings, await _window(model), _speed(model, time.monotonic() - started), _quoting(answer)]


def _failed(name: str, error: ModelError, model: Model) -> Finding:
    complaint = f" It said: {model.last_complaint}" if model.last_complaint else ""
    fix = error.hint.replace("Run `websum doctor`.", "").strip() or "See the server's log."
    return Finding(name, "fail", error.message + complaint, fix)


def _name(listing: Listing, name: str) -> Finding:
    if any(is_same_model(listed, name) for listed in listing.models):
        return Finding("model name", "ok", f"{name} is listed.")
    if not listing.models:
        return Finding(
            "model name", "warn", "The server lists no models.", "Load one, and check that BASE_URL ends in /v1."
        )
    names = "".join(filter(str.isprintable, ", ".join(listed[-80:] for listed in listing.models[:_NAMES_SHOWN])))
    if listing.shared and len(listing.models) == 1:
        return Finding("model name", "ok", f"The server has one model, {names}, and answers to any name.")
    more = ", …" if len(listing.models) > _NAMES_SHOWN else ""
    return Finding("model name", "warn", f"{name} is not listed.", f"Set MODEL_NAME to one of: {names}{more}")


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
    reading, writing = model.pace.reading_speed, model.pace.writing_speed
    rates = [f"{verb} about {rate:,.0f}" for verb, rate in (("reads", reading), ("writes", writing)) if rate]
    detail = f"The sample took {seconds:.1f} s" + (f"; it {' and '.join(rates)} tokens a second." if rates else ".")
    if (reading or math.inf) >= _SLOW_READING and (writing or math.inf) >= _SLOW_WRITING:
        return Finding("model speed", "ok", detail)
    fix = "Run this again if the model was still loading. Otherwise set WEBSUM_MODEL_INPUT_TOKENS, or use a faster one."
    return Finding("model speed", "warn", detail, fix)


def _quoting(answer: Answer) -> Finding:
    said, sample = answer.text, load_prompt("doctor_sample")
    fix = "Use a stronger instruction-tuned model. Replies stay exact, as the built-in ranker serves in its place."
    if SAMPLE_ANSWER in " ".join(said.split()):
        if len(said) > len(sample) / 2:
            return Finding("model quoting", "warn", "It copied most of the sample instead of choosing.", fix)
        return Finding("model quoting", "ok", "It quoted the sample exactly.")
    if answer.finish == "time":
        return Finding("model quoting", "warn", "It had not finished when time ran out.", out_of_time().hint)
    if re.search(r"\b21 days\b", said):
        return Finding("model quoting", "warn", "It found the answer but did not quote it exactly.", fix)
    return Finding("model quoting", "fail", "It did not quote the sample's answer.", fix)
