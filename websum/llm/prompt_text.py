"""Keeps text from a page or a caller from acting as anything but text in a prompt."""

from __future__ import annotations

import re

from websum.core.prompt_files import fill

# Servers parse these in a prompt, so a page that holds one could end the turn or open another.
_CONTROL_TOKEN = re.compile(
    r"""<(?=[|｜][^\s<>]{1,60}>)                                  # ChatML, Llama 3, gpt-oss, DeepSeek, Gemma 4
    | <(?=[^\s<>]{1,60}[|｜]>)
    | <(?=/?(?:s|bos|eos|sop|eop|pad|unk|think|SYS|tool_call|tool_response|(?:start|end)_of_\w{1,20}
             |seed:\w{1,20}|(?:extra_id|SPECIAL)_\d{1,4})>)
    | \[(?=/?(?:INST|THINK|gMASK|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])""",
    re.VERBOSE,
)
_TAG = re.compile(r"</?([\w-]{1,40})>")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def neutralise(prompt: str) -> str:
    """Break each control token with a space. Its words stay, so a quote of it is still located."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", _SURROGATE.sub("\ufffd", prompt))


def fill_prompt(template: str, **values: str) -> str:
    """Fill `{name}` placeholders, breaking in the values any `<tag>` that the template uses as a delimiter."""
    if names := "|".join(map(re.escape, set(_TAG.findall(template)))):
        delimiter = re.compile(rf"<(?=/?(?:{names})>)", re.IGNORECASE)
        values = {name: delimiter.sub("< ", value) for name, value in values.items()}
    return fill(template, **values)
