import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from websum.tools.verify.claims import Claim, claims_in
from websum.tools.verify.evidence import Evidence
from websum.tools.verify.grading import grade

PLANS = "| Plan | Price ($) | Seats |\n|---|---|---|\n| Basic | 10 | 5 |\n| Pro | 25 | 40 |"
TIMEOUTS = "The client timeout is 5 seconds by default. The server timeout is 7 seconds by default."
PRICES = "Alpha costs 5 dollars per month, while Beta costs 7 dollars per month."
SETTINGS = "## read_timeout\n\nThe default is 5 seconds.\n\n## read_retry_timeout\n\nThe default is 60 seconds."
BRIDGE = (
    "It has a main span of 4,200 feet (1,280 m) and a total height of 746 feet (227 m). "
    "Construction began on January 5, 1933 and cost more than $35 million."
)


def verdict(claim, source, headings=()):
    return grade(Claim(claim, ("1",)), {"1": Evidence("1", source, headings)})


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("The bridge opened in 1932.", "It took years. The bridge opened in 1932. Tolls followed."),
        ("the BRIDGE opened in 1932", "The **bridge** [opened](https://example.com/a_1) in\n1932.[12]"),
        ("A model solves the task without $s_i$.", "A model solves the task without $s_i$."),
        ("The callback is no longer optional.", "| v10 | The callback is no longer optional. Not passing it throws. |"),
        ("The pool doesn't block.", "The pool does not block."),
        ("“The pool is lazy”", "The pool is lazy, but it is not thread-safe."),
        ("Python is a language.", "Python is a language that does not need compiling."),
        ("The tool runs fast.", "The tool runs fast without locks."),
        ("The server timeout is 7 seconds by default.", TIMEOUTS),
        ("大桥于1932年通车。", "工程历时八年。大桥于1932年通车。"),
        ("पुल 1932 में खोला गया था।", "पुल 1932 में खोला गया था। यह लंबा है।"),
        ("Köprü 1932 yılında açıldı.", "Köprü 1932 yılında açıldı."),
        ("สะพานเปิดในปี 1932", "สะพานเปิดในปี 1932"),
        ("Call `argv[1]` to read it.", "Call `argv[1]` to read it."),
    ],
)
def test_verbatim(claim, source):
    assert verdict(claim, source).grade == "verbatim"


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("In 2019, revenue was $5m.", "Revenue was 5 million dollars in 2019."),
        ("The firm has 1200 workers in its offices.", "The firm has 1,200 workers in its offices."),
        ("Die Stadt hat 3 Mio. Einwohner.", "Die Stadt hat 3.000.000 Einwohner."),
        ("The release came on 5-Mar-2024.", "The release came on March 5, 2024."),
        ("Acme Corp earned $7m in 2020.", "Acme Corp earned $5m in 2019 and $7m in 2020."),
        ("The Acme Group hired 500 staff.", "The Acme Group opened 20 shops and hired 500 staff in Europe."),
        ("If the queue is full, the call blocks.", "The call blocks if the queue is full."),
        ("Alpha was acquired by Beta.", "Beta acquired Alpha."),
        ("The tool supports Linux, BSD and Windows.", "The tool supports Windows, Linux and BSD."),
        ("The default of read_timeout is 5 seconds.", SETTINGS),
        (
            "The default of retries is 3.",
            "retries\n: How often to try. The default is 3.\n\ndelay\n: The default is 9.",
        ),
        ("The limit is 1,000 requests.", "The limit is 1\u202f000 requests."),
        ("The team has 25 members.", "The team has twenty-five members."),
        ("Prices rose 7 percent.", "Prices rose by 7%."),
        ("The fee is $1.5 for each call.", "The fee is $1.50 for each call."),
        ("The release came on March 1, 2024.", "The release came on 2024-03-01."),
        ("The release came in 2024.", "The release came on 1 March 2024."),
        ("Windows is not supported by the tool.", "The tool does not support Windows."),
        ("Pets are not allowed on board.", "No pets are allowed on board."),
        ("The cache never expires entries.", "The cache does not expire its entries."),
        ("By default the server has a timeout of 7 seconds.", TIMEOUTS),
        ("Beta costs $7 a month.", PRICES),
        ("Beta costs 7 dollars and Alpha costs 5 dollars.", PRICES),
        ("The Pro plan has 40 seats.", PLANS),
        ("The main span is 1,280 metres.", BRIDGE),
        ("Construction began in 1933.", BRIDGE),
        ("Construction cost over $35 million.", BRIDGE),
        ("The price of the Basic plan is $10.", PLANS),
        ("The bridge is 503 metres long.", "The bridge opened in 1932. It is 503 m long."),
        (
            "The bridge opened in 1932 and the tunnel opened in 1992.",
            "The bridge opened in 1932. The tunnel opened in 1992.",
        ),
        ("The tool supports FreeBSD.", "The tool supports these systems:\n\n- Linux\n- macOS\n- FreeBSD"),
        (
            "According to the documentation, gather runs awaitables concurrently.",
            "gather runs the awaitables concurrently.",
        ),
        ("Die Stadt hat 1500 Einwohner.", "Die Stadt hat 1.500 Einwohner."),
        ("1932 wurde die Brücke eröffnet.", "Die Brücke wurde 1932 eröffnet."),
        ("这座城市有30000人口。", "这座城市有三万人口。"),
        ("大桥在1932年通车。", "大桥于1932年正式通车。"),
        ("पुल 1932 में खोला गया।", "यह पुल १९३२ में खोला गया था।"),
    ],
)
def test_paraphrase(claim, source):
    found = verdict(claim, source)
    assert found.grade == "paraphrase", found.reason


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("The bridge opened in 1933.", "The bridge opened in 1932."),
        ("The client timeout is 7 seconds by default.", TIMEOUTS),
        ("By default the client uses a timeout of 7 seconds.", TIMEOUTS),
        ("Alpha costs 7 dollars per month, while Beta costs 5 dollars per month.", PRICES),
        ("The monthly cost of Alpha is 7 dollars.", PRICES),
        ("Alpha costs $7 a month.", PRICES),
        ("1990年，工厂获得了专利。", "1990年，他离开了公司。1995年，工厂获得了专利。"),
        ("In 1990, the mill won a patent.", "In 1990, he left the firm. In 1995, the mill won a patent."),
        ("The vector is t_1, t_1 and so on.", "The vector is t_1, t_2 and so on."),
        ("We skip steps 2 and 2 below.", "We skip steps 1 and 2 below."),
        ("Errors fell from 7 to 12.", "Errors fell from 12 to 7."),
        ("87% of shops wrap gifts.", "In a survey, 87% of shops deliver, while only 15% wrap gifts."),
        ("The default of read_timeout is 60 seconds.", SETTINGS),
        ("The Pro plan has 5 seats.", PLANS),
        ("The main span is 227 m.", BRIDGE),
        ("send(port, data, size, flags=1)", "## send(port, data, size, flags=0)\n\nThe first byte goes out at once."),
        ("Building work began in January 1934.", BRIDGE),
        ("Revenue was 12%.", "Revenue was $5 million, and the margin was 12%."),
        ("The Pro plan has 25 seats.", PLANS),
        ("The timeout is 5 minutes.", "The timeout is 5 seconds."),
        ("The link carries 10 MB each second.", "The link carries 10 Mb each second."),
        ("The deal is worth €5 million.", "The deal is worth $5 million."),
        ("The deal is worth $5 billion.", "The deal is worth $5 million."),
        ("The deal is worth $5", "The deal is worth $5 million."),
        ("The rate rose by 2%.", "The rate rose by 2 percentage points."),
        ("The low was 5 °C.", "The low was −5 °C."),
        ("The dose is 5 mg daily.", "The dose is .5 mg daily."),
        ("The tank holds 1,500 litres.", "The tank holds 1.500 litres."),
        ("It needs Python 3.1 or later.", "It needs Python 3.10 or later."),
        ("The digest uses sha512 by default.", "The digest uses sha256 by default."),
        ("The area is 102 square units.", "The area is 10² square units."),
        ("The release came on April 1, 2024.", "The release came on March 1, 2024."),
        ("The pool keeps three idle workers.", "The pool keeps two idle workers."),
        ("The pool keeps one idle worker alive.", "The pool keeps 4 idle workers alive."),
        ("The third stage burns liquid hydrogen.", "The second stage burns liquid hydrogen."),
        ("Die Brücke hat drei breite Spuren.", "Die Brücke hat zwei breite Spuren."),
        ("Die Brücke ist 5 Meilen lang und sehr breit.", "Die Brücke ist 5 Stunden lang und sehr breit."),
        ("这座城市有四万人口。", "这座城市有三万人口。"),
        ("पुल १९३३ में खोला गया था।", "पुल 1932 में खोला गया था।"),
    ],
)
def test_a_changed_number_is_unsupported(claim, source):
    assert verdict(claim, source).grade == "unsupported"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The pool is thread-safe.", "The pool is not thread-safe."),
        ("No credit goes to a value that is used.", "No credit goes to a value that is not used."),
        ("The pool can grow.", "The pool can’t grow."),
        ("Call close on a shared client.", "Never call close on a shared client."),
        ("Pets are allowed on board.", "No pets are allowed on board."),
        ("The vaccine causes fever.", "It is a myth that the vaccine causes fever."),
        ("The job runs with a lock.", "The job runs without a lock."),
        ("The trial showed a clear effect.", "The trial failed to show a clear effect."),
        ("The cache is fast but not safe.", "The cache is not fast but safe."),
        (
            "The client does not retry, but the server does retry.",
            "The client does retry, but the server does not retry.",
        ),
        ("The call to the shared pool is safe.", "The call to the shared pool is unsafe."),
        ("The read on this socket is blocking.", "The read on this socket is non-blocking."),
        ("Caching of pages is enabled by default.", "Caching of pages is disabled by default."),
        ("Quarterly sales rose 5% in Europe.", "Quarterly sales fell 5% in Europe."),
        ("The queue holds at least 5 items.", "The queue holds at most 5 items."),
        ("The queue holds more than 5 items.", "The queue holds at most 5 items."),
        ("Sales rose and costs fell.", "Sales fell and costs rose."),
        ("The call fails if the flag is set.", "The call fails unless the flag is set."),
        ("Oslo beat Bergen 2-4.", "Oslo beat Bergen 4-2."),
        ("San Remo is larger than Monte Carlo.", "Monte Carlo is larger than San Remo."),
        ("The hook runs before the commit.", "The hook runs after the commit."),
        ("Die Brücke ist für Lastwagen geöffnet.", "Die Brücke ist für Lastwagen nicht geöffnet."),
        ("Le pont est ouvert aux camions.", "Le pont n'est pas ouvert aux camions."),
        ("El puente está abierto a los camiones.", "El puente no está abierto a los camiones."),
        ("Мост открыт для грузовиков.", "Мост не открыт для грузовиков."),
        ("大桥对卡车开放。", "大桥不对卡车开放。"),
        ("この橋はトラックが通れます。", "この橋はトラックが通れません。"),
        ("पुल ट्रकों के लिए खुला है।", "पुल ट्रकों के लिए खुला नहीं है।"),
        ("الجسر مفتوح أمام الشاحنات", "الجسر غير مفتوح أمام الشاحنات"),
        ("สะพานเปิดให้รถบรรทุก", "สะพานไม่เปิดให้รถบรรทุก"),
        ("Köprü geçen yıl ağır kamyonlara açıldı.", "Köprü geçen yıl ağır kamyonlara açılmadı."),
        ("Daraja hili kubwa jipya linapitika usiku.", "Daraja hili kubwa jipya halipitiki usiku."),
    ],
)
def test_a_flip_is_unsupported_in_both_directions(one, other):
    assert [verdict(a, b).grade for a, b in ((one, other), (other, one))] == ["unsupported"] * 2
    assert [verdict(text, text).grade for text in (one, other)] == ["verbatim"] * 2


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Penguins eat krill.", "The bridge opened in 1932."),
        ("Alpha supports Linux.", "Alpha supports Windows. Beta supports Linux."),
        ("The large steel bridge was built in Melbourne.", "The large steel bridge was built in Sydney."),
        ("The client asks the proxy, which asks the client.", "The client asks the proxy, which asks the server."),
        ("Peru became the leading tea exporter.", "Peru became the leading copper exporter."),
        (
            "Each worker tells the printer when the manager is idle.",
            "Each worker tells the manager when the manager is idle.",
        ),
        ("The ferry sails to New Zealand each week.", "The ferry sails to Norway each week."),
        ("The cache holds the cache of each page.", "The cache holds the title of each page."),
        ("The library is written in C.", "The library is written in C++."),
        ("Beta acquired Alpha last year.", "Alpha acquired Beta last year."),
        ("The tool supports FreeBSD.", "The tool does not support these systems:\n\n- Linux\n- FreeBSD"),
        ("The Basic plan includes support.", "| Plan | Includes support |\n|---|---|\n| Basic | No |\n| Pro | Yes |"),
    ],
)
def test_other_words_for_other_things_are_unsupported(claim, source):
    assert verdict(claim, source).grade == "unsupported"


@pytest.mark.parametrize(
    ("claim", "source", "reason"),
    [
        ("The call blocks.", "The call blocks if the queue is full.", "condition is: if the queue is full"),
        ("The call blocks.", "When the queue is full, the call blocks.", "condition is"),
        ("Entries expire daily.", "Entries expire daily unless they are pinned.", "condition is"),
        (
            "It syncs when a write occurs.",
            "It syncs when a write occurs that fills the last free page.",
            "condition is",
        ),
        (
            "It syncs when the first writer exits.",
            "It syncs when the last writer exits.",
            "has last where this has first",
        ),
        ("It is faster in all cases.", "It is faster in most cases.", "has most where this has all"),
        ("The owner of Alpha sued the owner of Beta.", "The owner of Beta sued the owner of Alpha.", "traded places"),
        ("A queue holds at least 5 jobs.", "A queue holds up to 5 jobs.", "has up to where this has at least"),
        ("The worker fails to answer calls.", "The worker answers calls.", "does not say fails to"),
        ("The call is blocking by default.", "The call is non-blocking by default.", "has non-blocking where"),
        ("大桥于1933年通车。", "大桥于１９３２年通车。", "has １９３２ where"),
        ("It prints [4, 1, 2, 3] first.", "It prints [  1,   1,   2,   3] first.", "has 1 where this has 4"),
    ],
)
def test_the_reason_names_what_changed(claim, source, reason):
    found = verdict(claim, source)
    assert found.grade == "unsupported" and reason in found.reason, found


@given(
    st.sampled_from(["if", "provided that", "as long as", "in case"]),
    st.sampled_from(["the user’s quota", "`os.stat(x)`", "the R&amp;D fee", "a **non-empty** ﬁle"]),
    st.sampled_from(["isn't", "cannot be", "fails to reach", "!=", "is"]),
    st.sampled_from(["over 5 GB", "up to ½", "**true**", "`len(y)`", "１２"]),
)
def test_a_reason_quotes_the_source_as_it_is_written(opening, subject, verb, value):
    condition = f"{opening} {subject} {verb} {value}"
    assert verdict("The job is retried.", f"The job is retried {condition}.").reason.endswith(f": {condition}")


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Work on the main span started in 1933.", BRIDGE),
        ("About 1.2 million people live in the city.", "In the city live 1,234,567 people."),
        ("The bridge is open to trucks.", "Die Brücke ist für die Lastwagen seit dem Sommer geöffnet."),
        ("Beta weighs 5 kg.", "Alpha and Beta weigh 5 kg and 7 kg respectively."),
        ("Dogs are allowed on board.", "No cats, birds or dogs are allowed on board."),
        ("Users who pay do not get access.", "Users who do not pay get access."),
        ("Workers do not restart cleanly.", "Not all workers restart cleanly."),
        ("Alpha was acquired by Beta.", "Alpha acquired Beta."),
        ("Alpha supports Linux.", "Alpha supports Windows and Beta supports Linux."),
        ("The foremost product exported by Peru is tea.", "Copper is the foremost product exported by Peru."),
        ("The old steel bridge opened in 1932.", "The old steel bridge opened late. The tunnel closed in 1932."),
        ("The default of write_timeout is 60 seconds.", SETTINGS),
        ("Quarterly retail sales fell 5% in western Europe.", "In western Europe, quarterly retail sales rose by 5%."),
        ("Steel arches wrecked the bridge deck.", "The bridge opened. Its deck hangs from two steel arches."),
        (
            "The city council rejected the budget plan on Monday.",
            "On Monday the city council, after a long debate, approved by a wide margin the budget plan.",
        ),
        ("Die alte Brücke trägt schwere Lastwagen.", "Die alte Brücke trägt keinesfalls schwere Lastwagen."),
        (
            "Die alte Brücke über den Fluss trägt mitnichten schwere Lastwagen.",
            "Die alte Brücke über den Fluss trägt schwere Lastwagen.",
        ),
        ("Refunds are available.", "Refunds are available within 30 days of purchase."),
        ("The firm went bankrupt.", "Analysts feared that the firm went bankrupt."),
        ("The option is deprecated.", "The option will be deprecated."),
        ("The engine reaches 30-30% at full load.", "The engine reaches 27-30% at full load."),
        ("Close the valve with the pump on.", "Close the valve with the pump off."),
        ("Turn the pump off before cleaning.", "Turn the pump on before cleaning."),
        ("Guests should pay on arrival.", "Guests can pay on arrival."),
        ("Guests get a refund.", "Guests in Norway get a refund."),
        ("Costs rose to $2 million.", "Sales rose 8% to $5 million, while costs fell 3% to $2 million."),
        ("Version 3.1 removed the flag.", "The flag was deprecated in version 3.1 and removed in version 3.4."),
        ("The plan is legal.", "The plan was legal."),
        ("The plan is legal.", "Critics claim the plan is legal."),
        ("The drug is safe.", "The drug is safe?"),
        ("Support for the plan rose by 10% in the spring.", "Support for the plan rose by 10 points in the spring."),
        ("The filter averages over 10 frames of recorded speech.", "The filter averages over 10 s of recorded speech."),
        ("Refunds reach your bank account in 10 days.", "Refunds reach your bank account in 10 business days."),
        ("Trains run from Oslo daily.", "Trains run to Oslo daily."),
        ("The cache is fast and the log is safe.", "The cache is safe. The log is fast."),
        ("The drug causes fever.", "It is not true that, in general, the drug causes fever."),
        ("Users prefer the dark theme.", "Some users prefer the dark theme."),
        ("The drug causes fever.", "The drug may cause fever."),
        ("The tool runs only on Linux.", "The tool runs on Linux."),
        ("The plan is free.", "The plan is free only for students."),
        ("Penguins eat krill near the bridge.", "The bridge opened in 1932."),
        ("The bridge opened in 1932 with 8 lanes.", "The bridge opened in 1932 with many lanes."),
        ("There has yet been a debate on the rules.", "There has not yet been a debate on the rules."),
        ("The default of read_timeout is 9 s.", "## write_timeout\n\nThe default is 9 s."),
    ],
)
def test_what_words_cannot_settle_is_not_passed(claim, source):
    found = verdict(claim, source)
    assert not found.is_supported and found.closest


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        (
            "Set it to end sessions left idle inside a transaction.",
            "Terminate any session that has been idle within an open transaction for longer than the specified time.",
        ),
        ("Changing it requires a restart.", "It cannot be changed without a restart."),
        ("The option is off by default.", "The option is not enabled by default."),
        ("The call is not safe.", "The call is unsafe."),
        ("Only superusers can change it.", "It cannot be changed, except by superusers."),
        ("You can pass a list of names.", "You may pass a list of names."),
        ("You must close the client after use.", "Close the client after use."),
        ("Every worker gets a copy of the queue.", "Each worker gets a copy of the queue."),
        ("The default is 128 MB.", "The default is typically 128 MB."),
        ("With a full queue, the call blocks.", "The call blocks if the queue is full."),
        ("The call blocks until there is room.", "The call blocks if the queue is full."),
        ("A missing key raises KeyError.", "If the key is not found, KeyError is raised."),
        ("The commit runs after the hook.", "The hook runs before the commit."),
        ("The function gives back a sorted list.", "The function returns a new sorted list."),
        ("It works with Postgres and MySQL.", "It works with PostgreSQL and MySQL."),
        ("Setting it to 0 turns the timeout off.", "A value of zero (the default) disables the timeout."),
        ("Deleted data may stay in memory.", "Do not rely on removed data to be erased from memory."),
        ("The ranges are allowed to overlap.", "The two ranges may overlap."),
        ("Function annotations are not required.", "Function annotations are completely optional."),
        ("A recreated path gets a new inode.", "If the watched path is deleted and recreated, it gets a new inode."),
        ("The child waits until you call end().", "The child will not continue until this stream is closed via end()."),
        ("With strict off, strings may hold tabs.", "If strict is false, control characters are allowed in strings."),
        ("The closure is called a single time per item.", "The closure will be called exactly once for each item."),
        ("References let you use a value and not own it.", "References use a value without transferring ownership."),
        ("It keeps 10 idle connections at most.", "It keeps no more than 10 idle connections."),
        ("The read does not block.", "The read is non-blocking."),
        ("The feature arrived in version 3.11.", "Added in version 3.11."),
        ("In 2019 the firm opened a plant in Oslo.", "Last year the firm opened a plant in Oslo."),
    ],
)
def test_a_true_claim_in_other_words_is_never_unsupported(claim, source):
    found = verdict(claim, source)
    assert found.grade != "unsupported" and found.closest, found.reason


def test_a_rewording_is_unclear_with_the_sentences_that_cover_it_together():
    source = "Ada Vale runs the mill.\n\nAda Vale runs a mill shop.\n\nTea is hot.\n\nIn 1990 she wed a pilot in Oslo."
    found = verdict("Ada Vale, the mill owner, married a pilot in Oslo in 1990.", source)
    assert (found.grade, found.new_words) == ("unclear", ("owner", "married"))
    assert {one.text for one in found.closest} >= {"Ada Vale runs the mill.", "In 1990 she wed a pilot in Oslo."}
    assert verdict("About 1.2 million people live in the city.", "The city has 1,234,567 people.").grade == "unclear"
    assert verdict("The bridge is open to trucks.", "Die Brücke ist für die Lastwagen geöffnet.").grade == "unclear"


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("The awards went out in 2019.", "The awards went out in 2018 and 2019."),
        ("Oslo won the cup in 1995.", "In 1990, Oslo won the cup; in 1995, Bergen took it."),
    ],
)
def test_a_number_in_a_clause_of_its_own_is_left_to_the_caller(claim, source):
    assert verdict(claim, source).grade == "unclear"


def test_another_word_for_a_column_is_unclear_and_the_header_is_no_quote():
    found = verdict("The Pro plan costs $25.", "| Plan | Price |\n|---|---|\n| Pro | $25 |")
    assert (found.grade, [one.text for one in found.closest]) == ("unclear", ["| Pro | $25 |"])


def test_a_line_of_code_must_have_the_same_signs():
    known = {"1": Evidence("1", "```\ntotal = price + tax\n```")}
    grades = [grade(Claim(line, ("1",), True), known).grade for line in ("total=price+tax", "total = price - tax")]
    assert grades == ["verbatim", "unclear"]


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("timeout = 3", "timeout = 30"),
        ("timeout = 3", "timeout = 3.5"),
        ("check = true", "skip_check = true"),
        ("git push --force", "git push --force-with-lease"),
    ],
)
def test_a_line_of_code_must_have_whole_names_and_numbers(line, source):
    known = {"1": Evidence("1", f"```\n{source}  # An example.\n```")}
    assert [grade(Claim(one, ("1",), True), known).grade for one in (line, source)] == ["unclear", "verbatim"]


@pytest.mark.parametrize("count", ["12.5", "19.5", "200k"])
def test_only_four_digits_are_taken_for_a_year(count):
    assert verdict(f"The fund holds {count} shares.", "The fund opened in 2019 and holds shares.").grade == "unclear"


def test_a_long_sentence_is_quoted_where_it_meets_the_claim():
    found = verdict("The weir was rebuilt by masons.", "It rained, " * 80 + "and masons repaired the weir, at last.")
    assert found.closest[0].part_with(found.keys, 200).endswith("masons repaired the weir, at last.")


def test_a_heading_may_give_the_subject_and_its_number():
    source, headings = "The parser is 5% faster.", ("What is new in Python 3.12",)
    assert verdict("In Python 3.12 the parser is 5% faster.", source, headings).grade == "paraphrase"
    assert verdict("In Python 3.11 the parser is 5% faster.", source, headings).missing_numbers == ("3.11",)


def test_only_numbers_that_the_source_lacks_are_listed():
    assert verdict("Alpha costs 7 dollars and Beta costs 1,900 dollars.", PRICES).missing_numbers == ("1,900 dollars",)


def test_a_wrong_citation_is_unsupported_and_names_the_right_one():
    known = {"1": Evidence("1", "The bridge opened in 1932."), "2": Evidence("2", "The tunnel is two miles long.")}
    wrong, invented, uncited = (
        grade(Claim("The tunnel is two miles long.", cites), known) for cites in (("1",), ("9",), ())
    )
    assert (wrong.grade, wrong.found_in) == (invented.grade, invented.found_in) == ("unsupported", "2")
    assert (uncited.grade, uncited.found_in) == ("verbatim", "2")


NOUNS = "bridge tunnel ferry harbour engine valve boiler cable tower gate".split()  # noqa: SIM905
FRAMES = (
    "the {noun} {no}holds {number} crates",
    "the {noun} is {no}rated at {number} kg",
    "{number} crews {no}inspect the {noun}",
    "in {number} the {noun} was {no}moved",
    "der {noun} trägt {no_de}{number} Kisten",
    "{noun}{no_zh}能装{number}箱",
)
numbers = st.integers(2, 10**7).flatmap(lambda n: st.sampled_from([str(n), f"{n:,}", f"{n}.25"]))
clauses = st.lists(
    st.tuples(st.sampled_from(NOUNS), numbers, st.booleans()),
    min_size=1,
    max_size=4,
    unique_by=(lambda clause: clause[0], lambda clause: re.sub(",", "", clause[1])),
)
joints = st.sampled_from([", and ", "; ", ", but ", " while "])


def written(frame, parts, joint):
    said = (
        frame.format(noun=noun, number=number, no="never " * denied, no_de="nie " * denied, no_zh="不" * denied)
        for noun, number, denied in parts
    )
    return joint.join(said) + "."


@settings(max_examples=40)
@given(st.sampled_from(FRAMES), clauses, joints, st.data())
def test_no_changed_number_is_supported(frame, parts, joint, data):
    at = data.draw(st.integers(0, len(parts) - 1))
    other = data.draw(numbers | st.sampled_from([number for _, number, _ in parts]))
    assume(other.replace(",", "") != parts[at][1].replace(",", ""))
    source = f"The yard lists {other} parts. {written(frame, parts, joint).capitalize()}"
    changed = [*parts[:at], (parts[at][0], other, parts[at][2]), *parts[at + 1 :]]
    assert verdict(written(frame, parts, joint), source).grade == "verbatim"
    assert verdict(written(frame, changed, joint), source).grade == "unsupported"
    assert verdict(written(frame, changed[at : at + 1], joint), source).grade == "unsupported"


@settings(max_examples=40)
@given(st.sampled_from(FRAMES), clauses, joints, st.data())
def test_no_flipped_negation_is_supported(frame, parts, joint, data):
    flipped = data.draw(st.sets(st.integers(0, len(parts) - 1), min_size=1))
    changed = [(noun, number, denied != (at in flipped)) for at, (noun, number, denied) in enumerate(parts)]
    source, at = written(frame, parts, joint), min(flipped)
    assert verdict(written(frame, changed, joint), source).grade == "unsupported"
    assert verdict(written(frame, changed[at : at + 1], joint), source).grade == "unsupported"


pieces = st.sampled_from([*"[]()|`#-.,:\n 一万$%²", "not ", "1", "[1]", "```", "one ", "May ", "ws:", "9" * 40, "٣"])
texts = st.lists(pieces | st.text(max_size=4), max_size=30).map("".join)


@settings(max_examples=100)
@given(texts, texts)
def test_any_text_gets_a_consistent_verdict(answer, source):
    for claim in claims_in(answer):
        found = grade(claim, {"1": Evidence("1", source)})
        assert len(found.closest) <= 3 and not (found.is_supported and found.missing_numbers)
