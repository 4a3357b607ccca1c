"""The tables of the pages that have a better source, and of those that lack something for which there is none."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from websum.core.download import Download
from websum.reader.rewrites import files, forums, github, gitlab, packages


class Rewrite(NamedTuple):
    """One kind of page, and how its content is read."""

    name: str
    pattern: str  # It matches the whole of host and path, without "www." or a final slash.
    read: Callable[..., Awaitable[Download]]  # It takes a RewriteSession, and the pattern's named groups as arguments.
    example: str  # A real page of this kind, which `websum doctor --live` tries.
    page_lacks: str = ""  # What to say when the page itself has to serve, if it holds less.


# Names in the place of an owner that are the site's own sections.
_GITHUB_SECTIONS = (
    "about|advisories|apps|codespaces|collections|contact|customer-stories|enterprise|events|features|login|marketplace"
    "|notifications|orgs|readme|resources|security|settings|site|solutions|sponsors|stars|topics|trending"
    "|user-attachments|users"
)
_HUGGING_FACE_SECTIONS = (
    "api|blog|chat|collections|datasets|docs|inference|join|learn|models|oauth|organizations|papers|posts|settings"
    "|spaces|tasks"
)
GITHUB = rf"github\.com/(?P<repository>(?!(?:{_GITHUB_SECTIONS})/)[\w-]+/[\w.-]+)"
_GITLAB_PROJECT = r"(?P<project>(?!(?:dashboard|explore|groups|help|users|api|-)/)[\w.-]+(?:/\w[\w.-]*)+)"
_STACK_EXCHANGE = (
    r"(?:[a-z]+\.){0,2}(?:(?:stackoverflow|serverfault|superuser|askubuntu|stackapps)\.com|mathoverflow\.net)"
    r"|(?!(?:api|chat|data|area51)\.)(?:[a-z0-9]+\.){1,2}stackexchange\.com"
)
_REDDIT = r"(?:(?:old|new|np|m|sh)\.)?reddit\.com"
_ARXIV_ID = r"(?P<identifier>(?:\d{4}\.\d{4,5}|[a-z.-]+/\d{7})(?:v\d+)?)"
_NOT_A_FILE = r"(?<!\.md)(?<!\.json)(?<!\.xml)(?<!\.txt)(?<!\.pdf)(?<!\.png)(?<!\.rss)"
_HELLO_WORLD = "https://github.com/octocat/Hello-World"
_SOME_POSTS = "This is the web page, which may lack some posts."
_THE_DIFF = "This is the web page, which may lack the diff."

REWRITES = (
    Rewrite("GitHub repository", rf"{GITHUB}(?:/tree/(?P<ref>[^/]+))?", github.read_repository, _HELLO_WORLD),
    Rewrite(
        "GitHub folder",
        rf"{GITHUB}/tree/(?P<place>.+)",
        github.read_folder,
        "https://github.com/pallets/click/tree/main/docs",
    ),
    Rewrite(
        "GitHub file", rf"{GITHUB}/blob/(?P<file>[^/]+/.+)", github.read_blob, f"{_HELLO_WORLD}/blob/master/README"
    ),
    Rewrite(
        "GitHub file list",
        rf"{GITHUB}/find/(?P<place>.+)",
        github.read_file_list,
        f"{_HELLO_WORLD}/find/HEAD",
        "This is the web page, which lists only some files.",
    ),
    Rewrite(
        "GitHub issue",
        rf"{GITHUB}/issues/(?P<number>\d+)",
        github.read_issue,
        "https://github.com/PyGithub/PyGithub/issues/1295",
        _SOME_POSTS,
    ),
    Rewrite(
        "GitHub pull request",
        rf"{GITHUB}/pull/(?P<number>\d+)(?P<files_tab>/files|/changes)?",
        github.read_pull_request,
        f"{_HELLO_WORLD}/pull/6",
        "This is the web page, which may lack some posts and the diff.",
    ),
    Rewrite(
        "GitHub commit",
        rf"{GITHUB}/(?:commit|pull/\d+/commits)/(?P<sha>[0-9a-f]{{4,64}})",
        github.read_commit,
        f"{_HELLO_WORLD}/commit/7fd1a60b01f91b314f59955a4e4d4e80d8edf11d",
        _THE_DIFF,
    ),
    Rewrite(
        "GitHub history",
        rf"{GITHUB}/commits(?:/(?P<place>.+))?(?<!\.atom)",
        github.read_history,
        f"{_HELLO_WORLD}/commits/master",
    ),
    Rewrite(
        "GitHub comparison",
        rf"{GITHUB}/compare/(?P<span>.+\.\.\..+)(?<!\.diff)(?<!\.patch)",
        github.read_comparison,
        "https://github.com/pallets/click/compare/8.1.6...8.1.7",
        _THE_DIFF,
    ),
    Rewrite(
        "GitHub releases",
        rf"{GITHUB}/releases",
        github.read_releases,
        "https://github.com/pallets/click/releases",
        "This is the web page, which has only ten releases.",
    ),
    Rewrite(
        "GitHub release",
        rf"{GITHUB}/releases/(?:latest|tag/(?P<tag>.+))",
        github.read_release,
        "https://github.com/pallets/click/releases/latest",
    ),
    Rewrite(
        "GitLab file",
        r"[^/]+/[^/]+/.+?/-/blob/[^/]+/.+",
        gitlab.read_blob,
        "https://gitlab.com/gitlab-org/gitlab-runner/-/blob/main/README.md",
    ),
    Rewrite(
        "GitLab issue or merge request",
        rf"[^/]+/{_GITLAB_PROJECT}/-/(?P<kind>issues|work_items|merge_requests)/(?P<number>\d+)(?:/diffs)?",
        gitlab.read_thread,
        "https://gitlab.com/gitlab-org/gitlab/-/issues/217369",
        _SOME_POSTS,
    ),
    Rewrite(
        "GitLab project",
        rf"gitlab\.com/{_GITLAB_PROJECT}",
        gitlab.read_project,
        "https://gitlab.com/gitlab-org/gitlab-runner",
    ),
    Rewrite(
        "Hugging Face card or file",
        rf"huggingface\.co/(?P<repository>(?:datasets/|spaces/(?=.*/blob/)|(?!(?:{_HUGGING_FACE_SECTIONS})/))"
        r"[\w.-]+/[\w.-]+)(?:/blob/(?P<file>[^/]+/.+))?",
        files.read_hugging_face,
        "https://huggingface.co/google-bert/bert-base-uncased",
    ),
    Rewrite(
        "PyPI package",
        r"pypi\.org/project/(?P<name>[\w.-]+)(?:/(?P<version>[^/]+))?",
        packages.read_python_package,
        "pypi:click@8.1",
    ),
    Rewrite(
        "npm package",
        r"npmjs\.com/package/(?P<name>(?:(?:@|%40)[\w.-]+(?:/|%2f))?[\w.-]+)(?:/v/(?P<version>[^/]+))?",
        packages.read_node_package,
        "npm:express@4",
    ),
    Rewrite(
        "crate",
        r"crates\.io/crates/(?P<name>[\w-]+)(?:/(?P<version>(?:[\d*~]|%[357])[^/]*))?",
        packages.read_crate,
        "crate:serde",
    ),
    Rewrite(
        "Stack Exchange question",
        rf"(?P<site>{_STACK_EXCHANGE})/(?:questions|q|(?P<is_answer>a))/(?P<post_id>\d+)(?:/.*)?",
        forums.read_question,
        "https://stackoverflow.com/questions/11227809",
        _SOME_POSTS,
    ),
    Rewrite(
        "Reddit thread",
        rf"(?:{_REDDIT}(?:/(?:r|u|user)/[\w-]+)?/comments|redd\.it)/(?P<post_id>[a-z0-9]+)"
        rf"(?:/[^/]*(?:/(?P<comment_id>[a-z0-9]+))?)?{_NOT_A_FILE}",
        forums.read_reddit_thread,
        "https://www.reddit.com/r/pics/comments/92dd8/",
        _SOME_POSTS,
    ),
    Rewrite(
        "subreddit",
        rf"{_REDDIT}/(?P<listing>r/\w+(?:/(?:hot|new|top|rising|search))?)",
        forums.read_subreddit,
        "https://www.reddit.com/r/Python/",
    ),
    Rewrite(
        "arXiv abstract",
        rf"arxiv\.org/abs/{_ARXIV_ID}",
        files.read_paper,
        "https://arxiv.org/abs/1706.03762",
        "This is the abstract alone, as the paper could not be read.",
    ),
    Rewrite("arXiv paper", rf"arxiv\.org/html/{_ARXIV_ID}", files.read_paper, "https://arxiv.org/html/hep-th/9711200"),
    Rewrite(
        "Google Docs, Sheets or Slides",
        r"docs\.google\.com/(?P<kind>document|spreadsheets|presentation)(?:/u/\d+)?/d/(?P<identifier>[\w-]{20,})"
        r"(?:/(?:edit|view|preview|htmlview|mobilebasic))?",
        files.read_google_file,
        "https://docs.google.com/spreadsheets/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
    ),
    Rewrite(
        "Apple's docs",
        rf"developer\.apple\.com/(?P<path>documentation/.+){_NOT_A_FILE}",
        files.read_apple_docs,
        "https://developer.apple.com/documentation/coremotion/cmdevicemotion",
    ),
    Rewrite(
        "Microsoft Learn",
        rf"(?:learn|docs)\.microsoft\.com/.+{_NOT_A_FILE}",
        files.read_microsoft_learn,
        "https://learn.microsoft.com/en-us/dotnet/csharp/language-reference/keywords/async",
    ),
)


class Omission(NamedTuple):
    """What a site leaves out of a kind of page, and offers no route to."""

    pattern: str  # The pattern is matched as a Rewrite's is.
    note: str
    is_partial: bool = False  # Whether that is the page's main content.
    anchor: str = ""  # If given, only pages that have this section lack anything.


OMISSIONS = (
    Omission(
        r"developer\.mozilla\.org/.+",
        "MDN's table of browser compatibility is missing, as a script draws it. Setting render may get it.",
        anchor="browser_compatibility",
    ),
    Omission(
        r"(?:m\.)?youtube\.com/(?:watch|(?:shorts|live|embed)/.+)|youtu\.be/.+",
        "The page has no transcript of the video, and YouTube offers none to programs.",
        is_partial=True,
    ),
)
