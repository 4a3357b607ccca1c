"""Finding Chromium, and starting it with as few rights as the machine allows."""

from __future__ import annotations

import functools
import logging
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from websum.core.errors import DownloadError
from websum.net.browser import as_nobody
from websum.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import Playwright

_START_SECONDS = 60
_FLAGS = (
    # No name resolves and no address but that of the page's proxy, so Chromium's own services reach nothing.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    # WebRTC sends UDP past any proxy. Chromium and its headless shell spell the switch differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
    # For each window Chromium would start a spare process and draw its address bar, which doubles a page's cost.
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"
    # The switch replaces Playwright's, so what it turns off for the sake of navigation and interception is repeated.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "AvoidCorsURLLoaderRestartOnRedirect,DestroyProfileOnBrowserClose,ThirdPartyStoragePartitioning,MediaRouter",
)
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
    "~/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Google\Chrome\Application\chrome.exe",
    r"~\AppData\Local\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)

log = logging.getLogger(__name__)


def find_chromium(settings: Settings) -> str | None:
    """Return the path of the browser that WEBSUM_BROWSER_PATH names, or else of the first usual one installed."""
    programs = [settings.browser_path] if settings.browser_path else _PROGRAMS
    found = (shutil.which(os.path.expanduser(program)) for program in programs)  # noqa: PTH111  # Path would raise, or drop "./".
    return next((str(Path(path).absolute()) for path in found if path), None)


def chosen_user_agent(settings: Settings) -> str | None:
    """Return the operator's user agent, if there is one. Otherwise a browser goes by its own name."""
    return settings.user_agent if settings.user_agent != Settings.model_fields["user_agent"].default else None


def missing_browser(settings: Settings) -> str:
    """Return what to do in order to have a browser, or nothing when there is one."""
    if not find_spec("playwright"):
        return "install websum with its `browser` extra, and Chromium."
    if settings.browser == "never":
        return "set WEBSUM_BROWSER=auto to use the `browser` extra."
    if settings.browser_cdp_url or find_chromium(settings):
        return ""
    if settings.browser_path:
        return "the `browser` extra finds no program at WEBSUM_BROWSER_PATH; correct it."
    return "the `browser` extra needs Chromium on PATH or in WEBSUM_BROWSER_PATH."


async def start_chromium(settings: Settings) -> tuple[Playwright, Chromium]:
    """Start Playwright's driver, and connect it to the operator's browser or to a new one."""
    from playwright.async_api import Error, async_playwright

    endpoint, driver = settings.browser_cdp_url, await async_playwright().start()
    program = find_chromium(settings) or ""
    try:
        if not endpoint:
            return driver, await _launch(driver, program)
        endpoint = endpoint if "://" in endpoint else f"http://{endpoint}"
        return driver, await driver.chromium.connect_over_cdp(endpoint, timeout=_START_SECONDS * 1000)
    except Error:
        await driver.stop()
    if endpoint:
        message, hint = "No browser answers at WEBSUM_BROWSER_CDP_URL.", "Start it, or correct the setting."
    elif _is_root():
        message = f"The browser {program} did not start as the user nobody, which it runs as in place of root."
        hint = "Install it where every user can run it, outside /root, or name another in WEBSUM_BROWSER_PATH."
    else:
        message = f"The browser {program} did not start."
        hint = "Run it by hand to see why, or name another in WEBSUM_BROWSER_PATH."
    raise DownloadError("browser_failed", message, hint)


async def _launch(driver: Playwright, program: str) -> Chromium:
    """Launch `program` as an unprivileged user and with its sandbox, as far as the machine allows each."""
    from playwright.async_api import Error

    launch = functools.partial(
        driver.chromium.launch, executable_path=program, args=_FLAGS, timeout=_START_SECONDS * 1000
    )
    if _is_root():
        if not _can_become_nobody():
            log.warning("Chromium runs as root and without its sandbox, since this container has no other user.")
            return await launch(chromium_sandbox=False)
        # The script's first line finds Python on PATH.
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        environment = {**os.environ, "PATH": path, as_nobody.PROGRAM_VARIABLE: program}
        launch = functools.partial(launch, executable_path=as_nobody.__file__, env=environment)
    try:
        return await launch(chromium_sandbox=True)
    except Error as error:
        if "sandbox" not in error.message.lower():
            raise
    log.warning("Chromium runs without its sandbox, which this machine or container does not allow.")
    return await launch(chromium_sandbox=False)


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _can_become_nobody() -> bool:
    """Root cannot in a user namespace with one user, or without the capability to change user."""
    try:
        as_nobody.start(["/bin/sh", "-c", ":"]).wait()
    except OSError:
        return False
    return True
