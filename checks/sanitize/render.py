"""Sanitised text runs no script and makes no request, however it is rendered.

Each rendering is a page of its own on a local server, which records every other request under that
page's path. The same pages built from unsanitised text are the control: each of those must fire.
"""

import argparse
import random
import subprocess
import sys
import threading
import tomllib
from collections import defaultdict
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cmarkgfm  # type: ignore[import-untyped]
import markdown  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from playwright.sync_api import Page

from browser import chromium

CASES = Path(__file__).parents[2] / "fixtures/sanitize/cases.toml"
PAGES_AT_ONCE = 50
CMARK_UNSAFE = 1 << 17

HEAD = "<!doctype html><meta charset=utf-8><script>go = () => fetch('script')</script><body>"

# Acts as a reader who tries everything. What would need more than a click is reported on sight.
VISIT = """async (paths) => {
    const load = (path) => new Promise((loaded) => {
        const frame = Object.assign(document.createElement('iframe'), {src: path});
        frame.onload = () => loaded(frame);
        document.body.append(frame);
    });
    const frames = await Promise.all(paths.map(load));
    const reports = frames.flatMap((frame, index) => {
        const seen = [];
        for (const element of frame.contentDocument?.querySelectorAll('*') ?? []) {
            const handlers = element.getAttributeNames().filter((name) =>
                name.startsWith('on') && name in element && element.getAttribute(name));
            if (handlers.length) seen.push('handler');
            if (element.matches('base, form')) seen.push(element.localName);
            const hostile = /^(javascript|vbscript|data|blob|file):$/;
            if (hostile.test(element.protocol ?? '')) seen.push('scheme');
            if (element.ping || element.protocol === 'javascript:') element.click();
            else if (handlers.length) element.dispatchEvent(new Event('click'));
        }
        return seen.map((what) => fetch(paths[index] + what));
    });
    await Promise.all(reports);
    await new Promise((settled) => setTimeout(settled, 300));
    frames.forEach((frame) => frame.remove());
}"""


class Site(ThreadingHTTPServer):
    """Serves page N at `/N/`, and records whatever is requested below it."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages: list[str] = []
        self.requests: defaultdict[str, set[str]] = defaultdict(set)

    def visit(self, tab: Page, pages: set[str]) -> dict[str, set[str]]:
        """What each page requested."""
        first = len(self.pages)
        self.pages += sorted(pages)
        numbers = range(first, len(self.pages))
        for start in numbers[::PAGES_AT_ONCE]:
            batch = range(start, min(start + PAGES_AT_ONCE, numbers.stop))
            tab.evaluate(VISIT, [f"/{number}/" for number in batch])
        return {self.pages[number]: self.requests.pop(str(number), set()) for number in numbers}


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        page, _, rest = self.path[1:].partition("/")
        body = ""
        if page.isdigit() and not rest:
            body = HEAD + self.server.pages[int(page)] + "\n</body>"
        elif self.path not in ("/", "/favicon.ico"):
            self.server.requests[page].add(rest)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet."""


def renderers(tab: Page) -> dict[str, Callable[[str], str]]:
    """Each with raw HTML on, and with its own link filter off."""

    class Trusting(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return True

    return {
        "HTML": lambda text: text,
        "markdown-it": Trusting("gfm-like", {"html": True}).render,
        "cmark-gfm": lambda text: cmarkgfm.markdown_to_html_with_extensions(
            text, CMARK_UNSAFE, ["table", "autolink", "strikethrough"]
        ),
        "Python-Markdown": lambda text: markdown.markdown(
            text, extensions=["fenced_code", "tables"]
        ),
        "marked": lambda text: tab.evaluate("(text) => marked.parse(text)", text),
    }


def generate(constructs: list[str], fragments: list[str], rng: random.Random) -> str:
    """Hostile constructs and pieces of them, nested, split and side by side."""
    text = rng.choice(constructs)
    for _ in range(rng.randint(1, 6)):
        at = rng.choice([0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))])
        text = text[:at] + rng.choice(constructs if rng.random() < 0.3 else fragments) + text[at:]
    return text


def sanitize(holdgate: str, text: str) -> str:
    return subprocess.check_output([holdgate, "sanitize", "-"], input=text.encode()).decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("holdgate")
    parser.add_argument("marked")
    parser.add_argument("--generated", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    cases = tomllib.loads(CASES.read_text(encoding="utf-8"))
    live = [text for text, _ in cases["live"]]
    constructs = live + [text for text, _ in cases["hidden"]]
    rng = random.Random(arguments.seed)
    generated = [generate(constructs, cases["fragments"], rng) for _ in range(arguments.generated)]
    texts = constructs + generated

    failures = []
    with Site() as site, chromium() as browser:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        tab = browser.new_page()
        tab.goto(f"http://127.0.0.1:{site.server_port}/")
        tab.add_script_tag(path=arguments.marked)
        ways = renderers(tab)

        control = {text: {render(text) for render in ways.values()} for text in live}
        fired = site.visit(tab, set().union(*control.values()))
        for text, pages in control.items():
            if not any(fired[page] for page in pages):
                failures.append(f"the control {text!r} does nothing even unsanitised")
        if not {"script", "hit"} <= set().union(*fired.values()):
            failures.append("the controls did not both run a script and fetch")

        clean = {text: sanitize(arguments.holdgate, text) for text in texts}
        origins = {ways[way](clean[text]): (way, text) for text in texts for way in ways}
        for page, requests in site.visit(tab, set(origins)).items():
            if requests:
                way, text = origins[page]
                failures.append(f"{text!r}, sanitised and rendered by {way}: {sorted(requests)}")
        failures += [f"a stray request under /{path}" for path in site.requests]
        site.shutdown()

    print(f"{len(live)} controls; {len(texts)} sanitised texts in {len(origins)} distinct pages")
    print("\n".join(failures) or "every control fired, and no sanitised page ran or fetched")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
