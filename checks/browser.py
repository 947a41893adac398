"""Real Chromium for the checks. The caller's environment needs PyPI's `playwright`."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

# No name resolves, so a page under test can reach only the check's own server.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def executable() -> str:
    """`$CHROMIUM`, else the one on the path, else Debian's, which is installed now."""
    if found := os.environ.get("CHROMIUM") or shutil.which("chromium"):
        return found
    apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    install = [*apt, "install", "-y", "--no-install-recommends", "chromium"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    return "/usr/bin/chromium"


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser with an empty profile."""
    path = executable()
    with sync_playwright() as playwright:
        arguments = [LOOPBACK_ONLY, "--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=path, args=arguments) as browser:
            yield browser
