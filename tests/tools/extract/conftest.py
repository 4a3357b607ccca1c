from tests.llm.fixtures import chat, make_model

__all__ = ["chat", "make_model"]
