"""Building the Docker image on first use. It is tagged by its content."""

import contextlib
import json
import os
import sys
import tarfile
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from docker import APIClient
from docker.auth import AuthConfig
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import cache, engine, hostbase
from scipro_agent.sandboxes.backend import Say
from scipro_agent.sandboxes.leftovers import labels
from scipro_agent.sandboxes.packages import (
    HOST_PYTHON,
    SOURCES,
    Python,
    bridge_folder,
    packages_folder,
    pinned_packages,
)

REPOSITORY = "scipro-agent-sandbox"
SLIM_BASE = "python:3.13-slim"
HOST_BASE = "host"
_BUILD_SECONDS = 1800
_DESCRIBE = "import json, os, sys; print(json.dumps([*sys.version_info[:2], os.uname().machine]))"


def current_tags(extras: Sequence[str] = ()) -> list[str]:
    """The tags that this installation would use, the preferred one first."""
    return [_tag(base, extras) for base in _bases()]


def up_to_date_tags() -> set[str]:
    """The tags that it would use with or without SCIPRO_BASE_IMAGE."""
    return {_tag(base, ()) for base in (*_bases(), SLIM_BASE, HOST_BASE)}


def find_image(api: APIClient, extras: Sequence[str] = ()) -> str | None:
    return next(filter(None, (_image_id(api, tag) for tag in current_tags(extras))), None)


def ensure_image(api: APIClient, say: Say, extras: Sequence[str] = ()) -> str:
    """The image's id. Of several processes that find it missing, one builds and the rest wait."""
    if not find_image(api, extras):
        say("Building the sandbox image. This happens once and takes about a minute.")
    with contextlib.ExitStack() as stack:
        for tag in current_tags(extras):
            stack.enter_context(cache.locked(tag))
            cache.claim(tag)
        stack.enter_context(engine.explained())
        if image := find_image(api, extras):
            return image
        api.timeout = _BUILD_SECONDS
        if (base := _available_base(api, say)) == HOST_BASE:
            _import_from_host(api, say, extras)
        else:
            _build(api, base, say, extras)
        return str(api.inspect_image(f"{REPOSITORY}:{_tag(base, extras)}")["Id"])


def remove_unused_images(api: APIClient, keep: Collection[str]) -> list[str]:
    """Other users' images are spared, and the engine refuses to remove one with a container."""
    names = [name for image in api.images(REPOSITORY) for name in image["RepoTags"] or ()]
    removed = []
    for name in names:
        repository, _, tag = name.rpartition(":")
        if repository != REPOSITORY or tag in keep or not cache.is_unused(tag):
            continue
        with cache.locked(tag), contextlib.suppress(APIError):
            if cache.is_unused(tag):
                api.remove_image(name)
                removed.append(name)
    return removed


def _bases() -> list[str]:
    if chosen := os.environ.get("SCIPRO_BASE_IMAGE"):
        return [chosen]
    return [SLIM_BASE, HOST_BASE] if sys.platform == "linux" else [SLIM_BASE]


def _tag(base: str, extras: Sequence[str]) -> str:
    sources = [
        path.read_bytes() for path in [SOURCES / "Dockerfile", *sorted(SOURCES.glob("*.py"))]
    ]
    origin = hostbase.base_name() if base == HOST_BASE else base
    return f"image-{cache.digest(origin, pinned_packages(), sources, *extras)}"


def _image_id(api: APIClient, tag: str) -> str | None:
    try:
        return str(api.inspect_image(f"{REPOSITORY}:{tag}")["Id"])
    except NotFound:
        return None


def _available_base(api: APIClient, say: Say) -> str:
    base, *fallback = _bases()
    if base == HOST_BASE or not (failure := _pull(api, base, say)):
        return base
    if not fallback:
        raise UsageError(
            f"Cannot pull {base}: {failure}\nCheck the engine's network, or set SCIPRO_BASE_IMAGE "
            "to an image with Python 3.11 to 3.14 that it has (on Linux, `host` makes one)."
        )
    say(f"No registry supplies {base}, so the base is made from this machine's Python.")
    return fallback[0]


def _pull(api: APIClient, name: str, say: Say) -> str | None:
    """Make sure that the engine has an image, or say why it cannot."""
    with contextlib.suppress(NotFound):
        api.inspect_image(name)
        return None
    say(f"Pulling {name}…")
    try:
        try:
            steps = api.pull(name, stream=True, decode=True)
        except DockerException:  # A credential helper is missing or locked, or a login is stale.
            steps = api.pull(name, stream=True, decode=True, auth_config={})
        errors = [step["error"] for step in steps if "error" in step]
    except APIError as error:
        errors = [error.explanation]
    return str(errors[0]) if errors else None


def _build(api: APIClient, base: str, say: Say, extras: Sequence[str]) -> None:
    contents = {
        "Dockerfile": SOURCES / "Dockerfile",
        "opt/packages": packages_folder(_python_of(api, base), say, extras),
        "opt/bridge": bridge_folder(),
    }
    # The base is local by now, yet the client would ask every credential helper and fail with any.
    # It has no switch for that, and reloads a configuration that is empty.
    vars(api)["_auth_configs"] = AuthConfig({"auths": {"unused.invalid": {}}})
    with _archive(contents) as context:
        steps = api.build(
            fileobj=context,
            custom_context=True,
            tag=f"{REPOSITORY}:{_tag(base, extras)}",
            buildargs={"BASE": base},
            network_mode="none",
            use_config_proxy=False,
            rm=True,
            forcerm=True,
            decode=True,
        )
        for step in steps:
            if "error" in step:
                raise _not_built(step["error"])
            if step.get("stream", "").startswith("Step"):
                say(step["stream"].strip())


def _import_from_host(api: APIClient, say: Say, extras: Sequence[str]) -> None:
    """All of it is compiled already, so one import does what the Dockerfile would, far sooner."""
    contents = {
        ".": hostbase.base_folder(say, extras),
        "opt/packages": packages_folder(HOST_PYTHON, say, extras),
        "opt/bridge": bridge_folder(),
    }
    say("Importing it into Docker…")
    with _archive(contents) as archive:
        answer = api.import_image_from_data(
            archive,
            repository=f"{REPOSITORY}:{_tag(HOST_BASE, extras)}",  # Podman ignores `tag`.
            changes=[f"ENV PYTHONPATH={hostbase.PYTHONPATH}"],
        )
    if '"error"' in answer:
        raise _not_built(json.loads(answer.splitlines()[-1])["error"])


def _not_built(cause: str) -> UsageError:
    return UsageError(
        f"The sandbox image did not build: {cause}\n"
        "`scipro-agent doctor` checks the engine and the disk."
    )


def _python_of(api: APIClient, image: str) -> Python:
    container = api.create_container(
        image,
        entrypoint=["python3", "-c", _DESCRIBE],
        labels=labels(),
        network_disabled=True,
        use_config_proxy=False,
        host_config=api.create_host_config(
            network_mode="none", log_config=LogConfig(type="json-file")
        ),
    )["Id"]
    try:
        api.start(container)
        api.wait(container, timeout=api.timeout)
        major, minor, machine = json.loads(api.logs(container, stderr=False))
    except (APIError, ValueError) as error:
        raise UsageError(f"{image} has no working python3. Change SCIPRO_BASE_IMAGE.") from error
    finally:
        api.remove_container(container, force=True)
    return Python(f"{major}.{minor}", "linux", machine)


@contextlib.contextmanager
def _archive(contents: Mapping[str, Path]) -> Iterator[IO[bytes]]:
    """A tar file. An entry takes the place of the folder of its name under the entry `.`."""

    def normalise(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if member.name.startswith("./") and member.name[2:] in contents:
            return None
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mtime = int(member.mtime)  # Bytecode is valid for its source's whole second.
        return member

    with tempfile.TemporaryFile(dir=cache.cache_root()) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, path in contents.items():
                archive.add(path, name, filter=normalise)
        file.seek(0)
        yield file
