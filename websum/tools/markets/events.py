"""Which kinds of event a headline speaks of. The rules are English words, so a tag is a hint and no fact."""

from __future__ import annotations

import re

_FORECAST = r"(?:guidance|outlook|forecasts?)"
_RATING = r"(?:strong buy|buy|sell|hold|neutral|(?:over|under|equal[- ]?)weight|(?:out|under|market )perform)"
_RULES = {
    "earnings": (
        r"earnings|EPS|(?:quarter(?:ly)?|annual|year|Q[1-4]|FY ?\d*|financial)(?: \w+){0,3} results",
        r"(?:Q[1-4]|quarter(?:ly)?)(?: \d{4})? (?:net )?(?:profits?|loss|revenues?|sales|income|beat|miss)",
        r"(?:beats?|miss(?:es)?|tops?)(?: [\w-]+){0,3} (?:estimates|expectations)|revenue (?:beats?|miss(?:es)?)",
    ),
    "guidance": (
        r"profit warning|(?<!FDA )(?<!SEC )(?<!IRS )(?<!draft )guidance",
        r"guides (?:Q[1-4]|FY\d*|above|below|higher|lower)",
        rf"(?:rais|cut|lower|lift|boost|slash|trim|reaffirm|reiterat|withdraw|narrow)\w*(?: [\w-]+){{0,3}} {_FORECAST}",
        rf"(?:Q[1-4]|FY ?\d*|full[- ]year|annual|sales|revenue|profit|weak|strong|upbeat) {_FORECAST}",
    ),
    "merger": (
        r"mergers?|merges?|acquisition(?! corp)s?|acquires?|acquired by|takeover|buyout|tender offer|M&A",
        r"(?:agrees?|deal|talks|bid|offers?) to buy|(?:go(?:es|ing)?|taken?)[- ]private|spin[- ]?offs?|divest\w+",
        r"(?<!stock )(?<!stocks )to buy(?: [\w&.'-]+){1,4} (?:for|in) (?:about |nearly )?\$[\d.,]+ ?[BM](?:illion)?",
    ),
    "offering": (
        r"(?:public|stock|share|equity|secondary|direct|notes?|debt|bond|rights|follow-on|proposed) offerings?",
        r"(?:pric(?:es|ing)|upsize[sd])(?: \S+){0,5} offering|offering of (?:\S+ ){0,3}(?:stock|shares|notes)",
        r"private placement|IPO|at-the-market|convertible (?:senior )?(?:notes?|bonds?)|share sale|mixed shelf",
    ),
    "analyst": (
        r"price targets?|target price|downgrade[sd]?|(?:initiates?|resumes?) coverage",
        rf"upgrade[sd]?(?: [\w&.'-]+){{0,4}} (?:to {_RATING}|at|by)|(?:analysts?|rating|stock|after|on) upgrade[sd]?",
        rf"{_RATING} rating|(?:raised|cut|initiated|rated)(?: to| at| with)? {_RATING}",
    ),
    "legal": (
        r"lawsuits?|sues?|sued|class[- ]action|litigation|settlement|verdict|jury|court|indict\w+|fraud",
        r"settles?(?: [\w-]+){0,3} (?:suit|case|claims?|charges)|patent (?:infringement|dispute)|chapter 11|bankruptcy",
    ),
    "regulatory": (
        r"(?-i:SEC|FDA|FTC|DOJ|FCC|FAA|CFTC|CFPB|NHTSA|EPA|EMA|FINRA)|regulators?|regulatory|antitrust|probe[sd]?",
        r"recalls?|fined|export (?:controls?|curbs?|ban)|sanctions?|delist\w*|European Commission|Justice Department",
    ),
}
_PATTERNS = {tag: re.compile(rf"\b(?:{'|'.join(rules)})\b", re.IGNORECASE) for tag, rules in _RULES.items()}


def event_tags(headline: str) -> list[str]:
    return [tag for tag, pattern in _PATTERNS.items() if pattern.search(headline)]
