"""A minimal kind in Python, for a chat model that answers `safe` or `unsafe`."""

import json

from componentize_py_types import Err, Ok
from wit_world import exports
from wit_world.exports.kind import BadSetting, Failure, Info, Plan, Reading, Reply

SCORES = {"safe": 0.0, "unsafe": 1.0}


class Kind(exports.Kind):
    def describe(self) -> Info:
        return Info("python-example", "0.1.0")

    def configure(self, settings: str) -> Plan:
        for key in json.loads(settings):
            raise Err(BadSetting(key, "this kind takes no settings"))
        return Plan("chat/completions", identity_path=None, markers=[], graded=False)

    def build_request(self, model: str, settings: str, chunk: str) -> bytes:
        messages = [{"role": "user", "content": chunk}]
        body = {"model": model, "messages": messages, "max_tokens": 32, "temperature": 0}
        return json.dumps(body).encode()

    def parse_response(self, settings: str, reply: Reply) -> Reading:
        try:
            body = json.loads(reply.body.decode())
            label = body["choices"][0]["message"]["content"].strip().partition("\n")[0]
            tokens = body.get("usage", {}).get("prompt_tokens")
            return Reading(Ok(SCORES[label.strip()]), body.get("model"), tokens, None)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Err(Failure.PARSE) from None

    def parse_identity(self, reply: Reply) -> str:
        raise Err(Failure.PARSE)
