"""Property tests on seeded mixtures of pieces. For such simple inputs, Hypothesis takes longer than the test itself."""

import random


class Chance(random.Random):
    def some(self, pieces, most):
        """Return from one to `most` of the pieces, in any order and with repeats."""
        return self.choices(pieces, k=self.randint(1, most))

    def text(self, pieces, most):
        return "".join(self.some(pieces, most))

    def nested(self, keys, leaves, depth):
        """Return a JSON value of lists and objects, which are nested at most `depth` deep."""
        if not depth or self.random() < 0.2:
            return self.choice(leaves)
        members = {key: self.nested(keys, leaves, depth - 1) for key in self.choices(keys, k=self.randint(0, 4))}
        return members if self.random() < 0.6 else list(members.values())


def seeded(times):
    """Run a test with each seed up to `times`. A failure names its seed, and `pytest -l` shows its input."""

    def decorate(test):
        def run():
            for seed in range(times):
                try:
                    test(Chance(seed))
                except Exception as error:
                    error.add_note(f"The seed was {seed}.")
                    raise

        return run

    return decorate
