"""The IPython kernel, set up for a reader that is a model: plain text, bounded, never waiting."""

# IPython and ipykernel are only partly annotated.
# mypy: allow-untyped-calls

import base64
import contextlib
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, NoReturn

import ipykernel.debugger  # noqa: F401  Every kernel imports it: do that once, before the fork.
from ipykernel.displayhook import ZMQShellDisplayHook
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from ipykernel.zmqshell import ZMQDisplayPublisher, ZMQInteractiveShell
from IPython.core.compilerop import CachingCompiler
from traitlets import Int, Type
from traitlets.config import Config

from . import sitecustomize, streams, wire  # noqa: F401  Under `local`, Python skips the first.
from .output import Excerpt


def serve(connection_file: str, output_characters: int) -> None:
    """Become the kernel. File descriptors 1 and 2 are already the pipes to the bridge."""
    streams.restore()
    sys.breakpointhook = _refuse_breakpoint
    sys.meta_path.insert(0, _AfterImport())
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    config.InteractiveShell.display_page = True
    config.DisplayFormatter.active_types = ["text/plain", "image/png"]
    config.Shell.output_characters = output_characters
    app = IPKernelApp.instance(
        config=config,
        connection_file=connection_file,
        kernel_class=Kernel,
        outstream_class=None,
        log_level="CRITICAL",
    )
    app.initialize([])
    app.start()


class Publisher(ZMQDisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        """Text goes down the pipe, in order with the prints. Only plots and data are published."""
        if "image/png" in data:
            super().publish({"image/png": _fitted(data["image/png"])})
        elif "application/json" in data:
            super().publish({"application/json": _serialised(data["application/json"])})
        elif "text/plain" in data:
            print(data["text/plain"])


class Hook(ZMQShellDisplayHook):
    shell: Any

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        if "image/png" in format_dict:
            self.shell.display_pub.publish(format_dict)
        else:
            text = self.shell.clip(format_dict.get("text/plain", ""))
            super().write_format_data({"text/plain": text})

    def finish_displayhook(self) -> None:
        streams.restore()  # ipykernel flushes them here, and would lose the value if that failed.
        super().finish_displayhook()

    def log_output(self, format_dict: dict[str, Any]) -> None:
        """Keep no copy of a value's text, however long."""


class Shell(ZMQInteractiveShell):
    displayhook_class = Type(Hook)
    display_pub_class = Type(Publisher)
    output_characters = Int().tag(config=True)
    system = ZMQInteractiveShell.system_raw

    def clip(self, text: str) -> str:
        return Excerpt(self.output_characters, text).render()

    def _tee(self, channel: str) -> Any:
        """IPython would keep every print in memory."""
        return contextlib.nullcontext()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        """IPython would spend up to seconds on a second traceback, for a history that is off."""
        return {}

    def ask_exit(self) -> NoReturn:
        """`exit()` ends the kernel now, and not in the middle of some later cell."""
        streams.flush()
        os._exit(0)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        """Python's own traceback: shorter than IPython's, and far quicker to make."""
        kind, error, frames = self._get_exc_info(exc_tuple)
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell"):
            frames = frames.tb_next
        text = "".join(traceback.format_exception(kind, error, frames))
        streams.restore()  # As for a value.
        self._showtraceback(kind, "", [self.clip(text.rstrip())])

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror


class Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"<cell {number}>"


class Kernel(IPythonKernel):
    shell_class = Type(Shell)
    compiler_class: Any = Type(Compiler)
    _darwin_app_nap = False  # Would import appnope, which is not among the pins.

    async def do_execute(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        kernel = os.getpid()
        try:
            reply = await super().do_execute(*args, **kwargs)
        finally:
            streams.restore()
            if os.getpid() != kernel:  # The cell forked, and this is the child falling off its end.
                os._exit(0)
        return {"status": reply["status"]}  # The rest would repeat an exception of any size.


def _refuse_breakpoint(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError("breakpoint() cannot be used here: there is no interactive input")


def _serialised(value: Any) -> str:
    """As text, because Jupyter's own packer does not let NaN through."""
    text = json.dumps(value, default=lambda array: array.tolist())
    if len(text) > wire.DATA_CHARACTERS:
        raise ValueError(f"the JSON value is over {wire.DATA_CHARACTERS:,} characters long")
    return text


def _fitted(png: bytes | str) -> str:
    """A picture shrunk until every provider takes it, in base64."""
    from PIL import Image

    picture = Image.open(io.BytesIO(base64.b64decode(png) if isinstance(png, str) else png))
    side = min(max(picture.size), wire.IMAGE_PIXELS)
    while True:
        picture.thumbnail((side, side))
        picture.save(file := io.BytesIO(), "PNG")
        if file.tell() <= wire.IMAGE_BYTES:
            return base64.b64encode(file.getvalue()).decode()
        side = side * 3 // 4


def _configure_pandas(pandas: Any) -> None:
    """A long series is printed whole, as a NumPy array is."""
    display = pandas.options.display
    display.max_rows = display.max_seq_items = 1000
    display.width = display.max_colwidth = 200


def _configure_matplotlib(matplotlib: Any) -> None:
    """Models write `matplotlib.use("Agg")` out of habit, and their plots would silently vanish."""
    matplotlib.use = lambda backend, *, force=True: None


_CONFIGURE = {"pandas": _configure_pandas, "matplotlib": _configure_matplotlib}


class _AfterImport:
    """An import hook, so that a package is configured without being imported before its time."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _CONFIGURE or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_configure(module: ModuleType) -> None:
            gc.disable()  # Most attempts pay for this import, and it makes little garbage.
            try:
                load(module)
            finally:
                gc.enable()
            _CONFIGURE[name](module)

        loader.exec_module = load_and_configure
        return spec
