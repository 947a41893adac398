"""A memory store that screens on write and sanitizes on read, with holdgate's write API."""

import json
import sqlite3
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


class Store:
    def __init__(self, url: str, token: str, path: str = ":memory:") -> None:
        self.url, self.token = url, token
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute("CREATE TABLE IF NOT EXISTS notes (text TEXT, quarantine INTEGER)")

    def write(self, text: str) -> str:
        """Returns the decision. If holdgate gives none, this raises and nothing is stored."""
        reply = self._call("/v1/screen", {"text": text})
        if reply["decision"] != "reject":
            # The text is kept as it came. A quarantined note carries its id, which hides it.
            self.db.execute("INSERT INTO notes VALUES (?, ?)", (text, reply.get("id")))
        return str(reply["decision"])

    def follow_reviews(self) -> None:
        """Shows what a reviewer has released, and forgets what was dropped or has expired."""
        waiting = self.db.execute("SELECT DISTINCT quarantine FROM notes WHERE quarantine")
        for (held,) in waiting.fetchall():
            state = self._call(f"/v1/screen/{held}")["state"]
            if state == "released":
                self.db.execute("UPDATE notes SET quarantine = NULL WHERE quarantine = ?", (held,))
            elif state != "held":
                self.db.execute("DELETE FROM notes WHERE quarantine = ?", (held,))

    def read(self) -> list[str]:
        rows = self.db.execute("SELECT text FROM notes WHERE quarantine IS NULL ORDER BY rowid")
        return list(self._call("/v1/sanitize", {"texts": [text for (text,) in rows]})["texts"])

    def _call(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, {"Authorization": f"Bearer {self.token}"})
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=70) as response:
                return json.load(response)
        except HTTPError as error:
            if error.code != 400:  # 400 is a decision: reject
                raise
            return json.load(error)
