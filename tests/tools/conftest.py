from tests.llm.fixtures import chat
from tests.tools.research.searchable_web import web

__all__ = ["chat", "web"]
