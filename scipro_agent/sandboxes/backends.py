"""Choosing a back end, and getting it ready before anything is paid for."""

from collections.abc import Sequence

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import engine
from scipro_agent.sandboxes.backend import Backend, Say
from scipro_agent.sandboxes.bubblewrap import Bubblewrap, find_bubblewrap
from scipro_agent.sandboxes.containers import Docker
from scipro_agent.sandboxes.local import Local
from scipro_agent.sandboxes.protocol import BackendName

__all__ = ["Backend", "choose_backend"]


def choose_backend(
    name: BackendName, *, trusted: bool, say: Say, packages: Sequence[str] = ()
) -> Backend:
    """The back end, built and swept. `trusted` means that only our own baselines will run.

    `packages`, from `parse_requirements`, are installed beside the pins, in an image of their own.
    """
    backend: Backend
    match name:
        case "auto":
            return _first_available(trusted, say, packages)
        case "docker":
            with engine.connect() as api:
                backend = Docker.prepare(api, say, packages)
            say("Sandbox: Docker.")
        case "bubblewrap":
            backend = Bubblewrap.prepare(find_bubblewrap(), say, packages)
            say("Sandbox: bubblewrap.")
        case "local":
            backend = Local.prepare(say, packages)
            say("Sandbox: local. Code runs on this machine as you, with no isolation.")
    return backend


def _first_available(trusted: bool, say: Say, packages: Sequence[str]) -> Backend:
    """A back end that is there but does not build is an error, not a reason for a weaker one."""
    try:
        engine.connect().close()
    except UsageError as error:
        no_docker = error
    else:
        return choose_backend("docker", trusted=trusted, say=say, packages=packages)
    try:
        find_bubblewrap()
    except UsageError as error:
        no_bubblewrap = error
    else:
        say(f"Not using Docker. {no_docker}")
        return choose_backend("bubblewrap", trusted=trusted, say=say, packages=packages)
    if not trusted:
        raise UsageError(
            f"There is no sandbox to run the code in.\n- {no_docker}\n- {no_bubblewrap}\n"
            "`--sandbox local` runs it on this machine as you, with no isolation."
        )
    say("Neither Docker nor bubblewrap works here, and only our own baselines will run.")
    return choose_backend("local", trusted=trusted, say=say, packages=packages)
