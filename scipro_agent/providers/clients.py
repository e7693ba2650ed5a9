"""Setting up an SDK's client, so that a server gets its own key and nothing of another's."""

import functools
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from scipro_agent.providers.protocol import Model
from scipro_agent.providers.services import service_of, url_of

_NO_KEY = "no-key"
_NEUTRAL_HEADERS = {
    *("accept", "accept-encoding", "authorization", "connection"),
    *("content-length", "content-type", "host", "user-agent"),
}
# Loading the certificates takes as long as ten requests.
_tls_context = functools.cache(httpx2.create_ssl_context)


def sdk_and_client(model: Model, key: str | None, timeout: httpx2.Timeout) -> tuple[Any, Any]:
    api, url = service_of(model).api, urlsplit(url_of(model))
    path = url.path.rstrip("/")
    sdk: Any
    if api == "messages":
        import anthropic

        sdk, client, path = anthropic, anthropic.Anthropic, path.removesuffix("/v1")
    else:
        import openai

        sdk, client = openai, openai.OpenAI  # type: ignore[assignment]
    borrowed = api == "chat"
    return sdk, client(
        api_key=key or _NO_KEY,
        base_url=f"{url.scheme}://{url.netloc}{path}",
        default_query=dict(parse_qsl(url.query)),
        default_headers={"Authorization": f"Bearer {key or _NO_KEY}"} if borrowed else None,
        timeout=timeout,
        max_retries=0,
        # A redirect would carry the prompt, and some headers, to a server that nobody named.
        http_client=sdk.DefaultHttpxClient(
            verify=_tls_context(),
            follow_redirects=False,
            event_hooks={"request": [_neutralise] if borrowed else []},
        ),
    )


def _neutralise(request: httpx2.Request) -> None:
    """Drop what OpenAI's SDK takes from the environment, which is meant for OpenAI alone."""
    for name in set(request.headers) - _NEUTRAL_HEADERS:
        del request.headers[name]
    if request.headers["authorization"] == f"Bearer {_NO_KEY}":
        del request.headers["authorization"]
