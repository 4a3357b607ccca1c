from tests.llm.fixtures import chat, make_model
from tests.tools.research.in_process import converting_in_process

__all__ = ["chat", "converting_in_process", "make_model"]
