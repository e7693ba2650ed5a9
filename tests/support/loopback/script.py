"""What a script sees and what it may do, in terms that belong to no one API."""

import base64
import hashlib
import json
import re
import uuid
from dataclasses import dataclass, field


@dataclass
class Seen:
    api: str
    """One of "responses", "messages" or "chat"."""
    model: str
    prompt: str
    results: list = field(default_factory=list)
    """The text of each tool result so far."""
    images: list = field(default_factory=list)
    """The bytes of each image so far, the question's included."""
    tool: str | None = None
    """The tool's description, or None in text mode."""
    body: dict = field(default_factory=dict, repr=False)
    batched: bool = False
    system: str = ""
    notices: list = field(default_factory=list)
    """The text of each user message after the first."""
    replies: list = field(default_factory=list)
    """The text of each earlier reply that had any."""

    @property
    def tokens(self):
        texts = [self.system, self.prompt, *self.results, *self.notices]
        return sum(map(len, texts)) // 2 + 7


@dataclass(frozen=True)
class Step:
    """One reply of the model."""

    text: str = ""
    code: str | list | None = None
    """Call the tool with this, or once for each item."""
    reasoning: str = ""
    arguments: str | None = None
    """Call the tool with exactly this text, such as broken JSON."""
    tool: str = "run_python"
    stop: str | None = None
    """Either "refusal", "token_limit", or for Anthropic "context_full" or "paused"."""
    delay: float = 0
    broken: str | None = None
    """Halfway through, "drop" the connection, "end" the stream cleanly, or send an "error"."""
    input_tokens: int | None = None
    """By default the true count. 4096 for a long prompt is a silent truncation."""
    output_tokens: int | None = None
    """By default 50. At "token_limit" it is the request's cap, or a maker's 128,000."""
    cached_tokens: int = 0
    usage: bool = True
    plain: bool = False
    """Ignore `stream` and answer with one JSON body."""

    def calls(self):
        """An id and the arguments, for each call."""
        codes = [self.code] if isinstance(self.code, str) else self.code or []
        texts = [json.dumps({"code": code}) for code in codes]
        texts += [] if self.arguments is None else [self.arguments]
        return [(new_id("call"), text) for text in texts]

    def tokens_in(self, seen):
        return seen.tokens if self.input_tokens is None else self.input_tokens

    def tokens_out(self, seen):
        if self.output_tokens is not None:
            return self.output_tokens
        cap = seen.body.get("max_tokens") or seen.body.get("max_output_tokens") or 128_000
        return cap if self.stop == "token_limit" else 50


@dataclass
class Failure(Exception):
    """An HTTP error, worded as the API words it. By default it asks for a wait of 1 ms."""

    status: int = 500
    message: str = "Something went wrong."
    code: str | None = None
    retry_after: float | None = 0.001
    delay: float = 0
    body: object = None
    """Send exactly this instead: JSON, bytes, or an iterator of bytes, which need not end."""
    headers: dict = field(default_factory=dict)


QUOTA = Failure(429, "You exceeded your current quota.", "insufficient_quota")
OVERFLOW = Failure(400, "Your input exceeds the context window.", "context_length_exceeded")


class Rejected(Exception):
    """The real API would answer 400."""


def require(condition, reason):
    if not condition:
        raise Rejected(reason)


def check_tool_name(name):
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), "Invalid function name.")
    require(name != "python", "The function name 'python' is reserved for use by this model.")


def only_fields(body, allowed):
    for name in body:
        require(name in allowed, f"Unknown parameter: '{name}'.")


def new_id(kind):
    return f"{kind}_{uuid.uuid4().hex[:20]}"


def sign(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def pieces(text):
    """Text as a stream carries it: a word or so at a time."""
    return re.findall(r"\s*\S{1,12}|\s+", text)


def image_in(url):
    require(url.startswith("data:image/png;base64,"), "Invalid image URL.")
    return base64.b64decode(url.partition(",")[2], validate=True)


def text_in(content):
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
