"""Measure an MCP fetch server from outside: SUITE [options] [-- SERVER COMMAND]. See docs/benchmarks.md."""

import argparse
import json
import logging
import operator
import re
import sys
from pathlib import Path

from benchmarks import faults, quality, stress
from benchmarks.corpus import Corpus, tokenizer
from benchmarks.driver import WEBSUM, Product
from benchmarks.run import Run, printed

# Each with its default set.
SUITES = {
    "rough": (faults.rough, "docs"),
    "llm": (faults.llm, "docs"),
    "load": (stress.load, "docs"),
    "extract": (quality.extract, "web"),
    "structure": (quality.structure, "docs"),
    "excerpt": (quality.excerpt, "docs"),
    "model": (quality.model, "agent"),
    "pdf": (quality.pdf, "pdf"),
    "research": (quality.research, "docs"),
    "cases": (quality.cases, "cases"),
    "verify": (quality.verify, "claims"),
    "bounds": (stress.bounds, "docs"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suite", choices=SUITES)
parser.add_argument("--set", help="a folder of --data; each suite has a default")
parser.add_argument(
    "--data", type=Path, default=Path(), help="the folder of labelled sets; rough, llm, load and bounds need none"
)
parser.add_argument("--budget", type=int, default=4096, help="tokens, for excerpt and research")
parser.add_argument("--limit", type=int, default=0, help="take a seeded sample of this many rows")
parser.add_argument("--only", default="", help="cases, pages, types or question styles whose name contains this")
parser.add_argument(
    "--keywords", choices=("none", "own", "wrong"), default="none", help="send each question's, or another's"
)
parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="a setting for the server")
parser.add_argument(
    "--names", type=json.loads, default={}, help="another server's names: driver.Product's fields, as JSON"
)
parser.add_argument("--need", action="append", default=[], metavar="'f1>=0.9'", help="exit 1 unless this holds")
parser.add_argument("-v", "--verbose", action="store_true", help="list the misses")
split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
options = parser.parse_args(sys.argv[1:split])
logging.basicConfig(format="%(message)s", level=logging.INFO if options.verbose else logging.WARNING)

tokenizer()
suite, default_set = SUITES[options.suite]
product = Product(sys.argv[split + 1 :] or WEBSUM, dict(pair.split("=", 1) for pair in options.env), **options.names)
corpus = Corpus(options.data / (options.set or default_set))
figures = suite(Run(product, corpus, options.budget, options.limit, options.only, options.keywords))
print(printed(figures))

unmet = []
for need in options.need:
    name, sign, bound = re.split("(>=|<=)", need)
    if not {">=": operator.ge, "<=": operator.le}[sign](figures[name], float(bound)):
        unmet.append(f"{name}={figures[name]:.3g}, need {sign}{bound}")
sys.exit(f"{options.suite}: " + "; ".join(unmet) if unmet else 0)
