"""A chat model behind an OpenAI-compatible endpoint. `openai` is imported when the first request is made."""

from websum.llm.answer import Answer
from websum.llm.model import Model, fill_prompt

__all__ = ["Answer", "Model", "fill_prompt"]
