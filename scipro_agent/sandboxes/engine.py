"""Reaching the Docker engine, and saying why when that fails."""

import contextlib
import os
from collections.abc import Iterator

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from scipro_agent.errors import UsageError

_CLIENT_ERRORS = (DockerException, RequestException, HTTPError)
ENGINE_ERRORS = (*_CLIENT_ERRORS, OSError)
REQUEST_SECONDS = 60
_FIRST_CONTACT_SECONDS = 15


def client(version: str | None = None, timeout: int = REQUEST_SECONDS) -> docker.APIClient:
    """A client of the engine that DOCKER_HOST or the current Docker context names."""
    return docker.from_env(version=version, timeout=timeout, use_ssh_client=True).api


def connect() -> docker.APIClient:
    """A client of an engine that answers. Raises UsageError with the cause and the remedy."""
    try:
        _check_context()
        api = client(timeout=_FIRST_CONTACT_SECONDS)
        system = api.version().get("Os")
    except (*ENGINE_ERRORS, ValueError) as error:
        raise UsageError(explain(error)) from error
    if system != "linux":
        raise UsageError(
            "The Docker engine runs Windows containers. Switch it to Linux containers."
        )
    api.timeout = REQUEST_SECONDS
    return api


def _check_context() -> None:
    """The client would pass over a context that does not exist, and use the default engine."""
    name = os.environ.get("DOCKER_CONTEXT") or None
    if not os.environ.get("DOCKER_HOST") and ContextAPI.get_context(name) is None:
        raise UsageError(
            f"The Docker context {name or 'in use'} does not exist. See `docker context ls`."
        )


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Before a run starts, an engine that fails is a matter for the user."""
    try:
        yield
    except _CLIENT_ERRORS as error:
        raise UsageError(explain(error)) from error


def explain(error: BaseException) -> str:
    if isinstance(error, APIError):
        return f"The Docker engine refused: {error.explanation or error}"
    text = repr(error)
    if os.environ.get("DOCKER_HOST", "").startswith("ssh://"):
        return (
            f"Cannot reach the Docker engine over ssh: {error}. It needs the ssh program, a login "
            "that asks for no password, and: pip install 'scipro-agent[ssh]'"
        )
    if "PermissionError" in text or "Permission denied" in text:
        return (
            "No permission to use the Docker engine's socket. Join the docker group "
            "(`sudo usermod -aG docker $USER`) and log in again."
        )
    if "timed out" in text.lower() or "Timeout" in text:
        return "The Docker engine did not answer in time. Restart it, or lower --concurrency."
    if any(sign in text for sign in ("FileNotFoundError", "refused", "Connection", "CreateFile")):
        return (
            "The Docker engine is not running, or not where DOCKER_HOST or the Docker context "
            "says. Start it (Docker Desktop, or `sudo systemctl start docker`)."
        )
    return f"Cannot use the Docker engine: {error}. Check that `docker info` works."
