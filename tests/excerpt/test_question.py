import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.excerpt.question import parse_question


@pytest.mark.parametrize(
    ("question", "subjects"),
    [
        ("Compare Alder and Birch lock timeouts", ["Alder lock timeouts", "Birch lock timeouts"]),
        ("compare backups in SQL Server, MySQL and Db2", ["SQL Server backups", "MySQL backups", "Db2 backups"]),
        ("What is the difference between TCP and UDP?", ["TCP", "UDP"]),
        ("what's the difference in price between Basic and Pro", ["Basic price", "Pro price"]),
        ("differences between list and tuple in size and speed", ["list size speed", "tuple size speed"]),
        ("postgres vs mysql replication", ["postgres replication", "mysql replication"]),
        ("React vs. Vue VS Svelte: bundle size", ["React bundle size", "Vue bundle size", "Svelte bundle size"]),
        ("How does Redis compare to Memcached for caching?", ["Redis caching", "Memcached caching"]),
        ("Is uv faster than pip?", ["uv faster", "pip faster"]),
        ("Python lists vs Rust vectors", ["Python lists", "Rust vectors"]),
        ("compare git merge with git rebase", ["git merge", "git rebase"]),
        ("How do threads and processes differ?", ["threads", "processes"]),
        ("how do I compare dates and sort them", []),
        ("Docker and VS Code setup", []),
        ("what happens when a timeout is longer than the interval", []),
        ("are files larger than 2 GB allowed", []),
        ("spring tide height and mooring fees", []),
    ],
)
def test_a_comparison_is_split_by_subject(question, subjects):
    assert list(parse_question(question).compared) == subjects


WORDS = ["compare", "vs", "and", ",", "between", "in", "difference", "is", "faster than", "Alder", "size", ":", "to"]


@given(st.lists(st.sampled_from(WORDS), max_size=10).map(" ".join))
def test_subjects_are_in_the_askers_words(question):
    subjects = list(parse_question(question).compared)
    assert len(subjects) != 1 and all(word in question for subject in subjects for word in subject.split())


@pytest.mark.parametrize(
    ("question", "shape"),
    [
        ("List all exit codes", "every"),
        ("which users are suspended?", "list"),
        ("signature of open()", "signature"),
        ("the section on retries", "section"),
        ("how do I list files", ""),
    ],
)
def test_the_wording_gives_the_shape_of_the_answer(question, shape):
    assert parse_question(question).shape == shape


def test_a_question_is_parsed_once():
    question = parse_question("Does Node.js 18.2.0 have --no-verify, and what is maxAge?", "hook, Hook;max age")
    assert question.parts == ("Does Node.js 18.2.0 have --no-verify", "what is maxAge?")
    assert question.names == ("18.2.0", "--no-verify", "Node", "maxAge")
    assert question.keywords == ("Hook", "max age")
    assert parse_question(f" {question.text} ", "hook, Hook;max age") is question


def test_a_summary_is_wanted_only_if_nothing_else_is():
    assert parse_question("Please summarize this page").wants_overview
    assert not parse_question("Summarize what this page says of retries").wants_overview
