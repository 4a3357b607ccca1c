"""Whether there is a browser to render with, found out without importing Playwright."""

from __future__ import annotations

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from websum.settings import Settings

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "msedge",
    # macOS and Windows keep browsers off PATH.
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)


def find_chromium(settings: Settings) -> str | None:
    programs = [os.fspath(Path(settings.browser_path).expanduser())] if settings.browser_path else _PROGRAMS
    return next(filter(None, map(shutil.which, programs)), None)


def chosen_user_agent(settings: Settings) -> str | None:
    """The operator's, if there is one. Otherwise a browser goes by its own name."""
    return settings.user_agent if settings.user_agent != Settings.model_fields["user_agent"].default else None


def missing_browser(settings: Settings) -> str:
    """What to do in order to have a browser, or nothing when there is one."""
    if not find_spec("playwright"):
        return "install websum with its `browser` extra, and Chromium."
    if settings.browser == "never":
        return "set WEBSUM_BROWSER=auto to use the `browser` extra."
    if settings.browser_cdp_url or find_chromium(settings):
        return ""
    if settings.browser_path:
        return "the `browser` extra finds no program at WEBSUM_BROWSER_PATH; correct it."
    return "the `browser` extra needs Chromium on PATH or in WEBSUM_BROWSER_PATH."
