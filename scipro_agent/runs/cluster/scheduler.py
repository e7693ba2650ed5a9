"""Reaching the scheduler."""

import asyncio
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from distributed import Client, Security, rpc
from distributed.versions import VersionMismatchWarning

from scipro_agent.errors import UsageError

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 60.0


@contextmanager
def connect(address: str) -> Iterator[Client]:
    with _dask_silenced():
        client = _client(address)
        try:
            yield client
        finally:
            with suppress(Exception):
                client.close(timeout=CONNECT_SECONDS)


def workers_of(client: Client) -> set[str] | None:
    """Their addresses, or None if the scheduler is lost."""
    try:
        return set(client.nthreads(callback_timeout=SILENCE_SECONDS))
    except Exception:
        return None


def _client(address: str) -> Client:
    form = "--scheduler takes the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786"
    # Given no address, Dask would start a cluster of its own.
    if not address.strip():
        raise UsageError(f"{form}.")
    try:
        # On a thread, since a notebook's own has an event loop running.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, asyncio.wait_for(_greet(address), CONNECT_SECONDS)).result()
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="scipro")
    except OSError:
        raise UsageError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS:g} s. {form}."
        ) from None
    except Exception as error:
        raise UsageError(f"Cannot connect to {address}: {error}. {form}.") from None


async def _greet(address: str) -> None:
    """A Client would wait for ever on a port that is open and silent, as a stale tunnel's is."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"it is a {kind}")


@contextmanager
def _dask_silenced() -> Iterator[None]:
    """It logs a traceback for each broken connection, where the run says one sentence."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client"))
    with ExitStack() as restore:
        for logger in loggers:
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
