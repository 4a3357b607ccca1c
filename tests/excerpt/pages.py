import random

NEEDLE = "Permit holders must not renew the sluice licence before day 47."
TOPIC = "sluice licence renewal"
RIDDLE = "paperwork expiry interval"  # Shares no word with the page.
NEW_PARTS = "New parts of the page:"
_WORDS = ["alder", "birch", "delta", "eddy", "ferry", "gravel", "heron", "island", "jetty", "kelp", "marsh", "otter"]


def survey(sections=40, needle_at=33, needle=NEEDLE):
    """Markdown of about 230 tokens a section, in which no sentence comes twice."""
    rng, parts = random.Random(0), ["# Survey"]
    for number in range(sections):
        parts.append(f"## Station {number}")
        parts += [" ".join(" ".join(rng.choices(_WORDS, k=12)).capitalize() + "." for _ in range(4)) for _ in range(3)]
        if number == needle_at:
            parts.insert(-1, needle)
    return "\n\n".join(parts)


def faithful(asked):
    return NEEDLE if NEEDLE in asked.document.rpartition(NEW_PARTS)[2] else "NONE"


def shown_to(chat):
    """The page text of every request, without the picks that are repeated to the model."""
    return "\n".join(asked.document.rpartition(NEW_PARTS)[2] for asked in chat.asked)
