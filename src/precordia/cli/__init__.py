"""The command line. Commands import the library only when they run, so that `--help` is instant."""

import atexit
import gc
import io
import os
import signal
import sys
import threading

import typer

from precordia.cli.options import RESERVATIONS
from precordia.core.errors import InputError
from precordia.core.plugins import load_plugin, plugin_names

COMMANDS_PACKAGE = "precordia.cli.commands"
BAD_INPUT = 2
UNCOLLECTED_S = 5.0


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        _defer_garbage_collection()
        # OpenBLAS's idle threads then sleep after 2^16 cycles. By default they spin for a tenth of a second a call.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    app = typer.Typer(
        help="Screening models from PPG, BCG, CPET and clinical tables, scored honestly by patient. "
        "New here? Try: precordia demo",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in plugin_names(COMMANDS_PACKAGE):
        app.command(name)(load_plugin(COMMANDS_PACKAGE, name, "command").command)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Redirected on Windows, it lacks most letters.
    try:
        with RESERVATIONS:
            _unwind_when_terminated()
            app(arguments, prog_name="precordia")
    except InputError as error:
        _stop(str(error))
    except OSError as error:  # A full disk or a locked file is no fault of the program's.
        _stop(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _defer_garbage_collection() -> None:
    """Searching the libraries' objects for cycles, as they load and again at exit, takes a tenth of a small study."""
    gc.disable()
    timer = threading.Timer(UNCOLLECTED_S, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)


def _stop(message: str) -> None:
    typer.echo(f"Error: {message}", err=True)
    sys.exit(BAD_INPUT)


def _unwind_when_terminated() -> None:
    """Then `kill` clears away workers and scratch folders, as Ctrl+C does."""
    if threading.current_thread() is threading.main_thread():
        earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        RESERVATIONS.callback(signal.signal, signal.SIGTERM, earlier)
