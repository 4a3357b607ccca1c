from html import escape

from tests.reader.rewrites.conftest import CHALLENGE

STACK, PAGE = "https://api.stackexchange.com/2.3", "https://stackoverflow.com/q/5"


def post(name, body, **fields):
    return {"owner": {"display_name": name}, "creation_date": 1772618400, "score": 3, "body": body, **fields}


QUESTION = post("user-a", "<p>How deep?</p>", question_id=5, title="Depth &amp; flow", answer_count=2, tags=["c++"])


async def test_a_question_has_its_answers_and_comments(web):
    answers = [post("user-b", "<pre><code>a &lt; b\n</code></pre>", answer_id=6, is_accepted=True)]
    answers.append(post("user&#39;c", "<p>Guess.</p>", answer_id=8))
    web.add(f"{STACK}/answers/8", {"items": [{"question_id": 5}]})
    web.add(f"{STACK}/questions/5", {"items": [QUESTION]})
    web.add(
        f"{STACK}/questions/5/answers",
        lambda request: {"items": [answers[int(request.query["page"]) - 1]], "has_more": request.query["page"] == "1"},
    )
    without_comments = await web.read(PAGE)
    assert "Guess." in without_comments.document.markdown and without_comments.partial

    web.add(f"{STACK}/posts/5;6;8/comments", {"items": [post("user-d", "Use <code>x</code>.", post_id=6, score=0)]})
    assert await web.blocks(PAGE) == [
        "# Depth & flow",
        "Tags: c++ · Answers: 2",
        "## Question by user-a (2026-03-04, score 3)",
        "How deep?",
        "## Accepted answer by user-b (2026-03-04, score 3)",
        "```\na < b\n```",
        "Comments:",
        "- user-d (2026-03-04): Use `x`.",
        "## Answer by user'c (2026-03-04, score 3)",
        "Guess.",
    ]
    answer = await web.read("https://ru.stackoverflow.com/a/8")
    assert (answer.fragment, answer.partial, web.requests[-1].query["site"]) == ("8", False, "ru.stackoverflow.com")
    assert "8" in answer.document.blocks[8].anchors


async def test_a_backoff_is_obeyed_and_the_gap_is_said(web):
    web.add(f"{STACK}/questions/5", {"items": [QUESTION]})
    web.add(f"{STACK}/questions/5/answers", {"items": [post("b", "x", answer_id=6)], "has_more": True, "backoff": 600})
    web.add(f"{STACK}/posts/5;6/comments", {"items": []})
    assert (await web.read(PAGE)).partial
    assert "Download failed (HTTP 429)" in (await web.read(PAGE)).notes[0]
    assert web.asked().count(f"{STACK}/questions/5/answers") == 1


async def test_the_apis_error_is_reported_and_not_the_pages_check_for_bots(web):
    web.add(PAGE, CHALLENGE)
    web.add(f"{STACK}/questions/5", {"items": []})
    assert "has no question 5" in (await web.failure(PAGE)).message
    spent = {"error_name": "throttle_violation", "error_message": "more requests available in 7200 seconds"}
    web.add(f"{STACK}/questions/5", spent, status=400)
    error = await web.failure(PAGE)
    assert error.code == "rate_limited" and "WEBSUM_STACK_EXCHANGE_KEY" in error.hint and "120 minutes" in error.hint


async def test_the_key_goes_to_the_api_alone_and_leaves_the_page_public(web):
    web.configure(stack_exchange_key="rl_k3Zq8vW2mN5xT7", store=True)
    web.add(PAGE, CHALLENGE)
    web.add(f"{STACK}/questions/5", {"error_name": "bad_parameter", "error_message": "`key` doesn't match"}, status=400)
    assert "Check WEBSUM_STACK_EXCHANGE_KEY" in (await web.failure(PAGE)).hint
    web.add(f"{STACK}/questions/5", {"items": [QUESTION | {"answer_count": 0}]})
    web.add(f"{STACK}/posts/5/comments", {"items": []})
    assert (await web.read(PAGE)).on_disk
    sent = {(request.path.split("/")[1], request.query.get("key")) for request in web.requests}
    assert sent == {("api.stackexchange.com", "rl_k3Zq8vW2mN5xT7"), ("stackoverflow.com", None)}


async def test_a_reddit_thread_comes_from_its_feed(web):
    def entry(name, title, html):
        return (
            f'<entry><author><name>/u/{name}</name></author><category term="tides"/><title>{title}</title>'
            f'<content type="html">{escape(html)}</content><updated>2026-03-04T10:00:00+00:00</updated></entry>'
        )

    entries = entry("user-a", "Why?", "<p>Twice a day?</p>") + entry("user-b", "/u/user-b on Why?", "<p>The moon.</p>")
    feed = f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Why?</title>{entries}</feed>'
    web.add("https://www.reddit.com/comments/ab1/.rss", feed, "application/atom+xml")
    assert await web.blocks("https://www.reddit.com/r/tides/comments/ab1/why/") == [
        "# Why?",
        "r/tides",
        "## Post by user-a (2026-03-04)",
        "Twice a day?",
        "## Comment by user-b (2026-03-04)",
        "The moon.",
    ]
    web.add("https://www.reddit.com/comments/ab2/.rss", "", status=429, headers={"Retry-After": "600"})
    wall = "<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>"
    web.add("https://www.reddit.com/comments/ab2", wall, "text/html")
    assert "10 minutes" in (await web.failure("https://www.reddit.com/comments/ab2")).hint
