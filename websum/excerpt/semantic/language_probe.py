"""Whether a model can read the language at hand. One that knows only English ranks others worse than BM25 does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from websum.core.prompt_files import load_prompt
from websum.excerpt.rank.ranking import Ranking
from websum.text.scripts import is_unspaced
from websum.text.words import guess_language, words

Score = Callable[[str, Sequence[str]], Awaitable[list[float]]]
_SAMPLE_UNITS = 8
_FOREIGN_LETTERS = 0.03  # English has a few, in names and formulas.


class LanguageProbe:
    """Asks the model, once, to match questions in other languages with English answers that share no word with them.

    An endpoint does not say what its model knows. Chinese has its own questions, as many models know just it and
    English. A model that guesses gets all three of a group right once in 216 times.
    """

    def __init__(self, score: Score) -> None:
        self._score = score
        self._verdicts: dict[bool, bool] = {}

    async def can_read(self, ranking: Ranking) -> bool:
        best = ranking.orders[0][:_SAMPLE_UNITS] or range(min(len(ranking.candidates), _SAMPLE_UNITS))
        asked = words(ranking.question)
        sample = words(" ".join(ranking.candidates.text(number) for number in best))
        if _is_english(asked) and _is_english(sample):
            return True
        is_chinese = any(map(is_unspaced, asked + sample))
        if is_chinese not in self._verdicts:
            self._verdicts[is_chinese] = await self._passes(is_chinese)
        return self._verdicts[is_chinese]

    async def _passes(self, is_chinese: bool) -> bool:
        answers, *groups = (part.splitlines() for part in load_prompt("language_probe").strip().split("\n\n"))
        for line in groups[is_chinese]:
            right, _, question = line.partition(" ")
            scores = await self._score(question, answers)
            if scores.pop(int(right) - 1) <= max(scores):
                return False
        return True


def _is_english(text_words: list[str]) -> bool:
    letters = "".join(text_words)
    foreign = len(letters) - len(letters.encode("ascii", "ignore"))
    return foreign <= max(_FOREIGN_LETTERS * len(letters), 1) and guess_language(text_words) == "en"
