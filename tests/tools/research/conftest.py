from tests.tools.research.in_process import converting_in_process

__all__ = ["converting_in_process"]
