"""The `tmbridge` command. What an agent or a status bar waits for is dispatched before Typer is imported."""

import io
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from observer.cli.hook import main as hook

        hook(arguments[1:])
        return
    if arguments == ["status", "--line"]:
        from observer.cli.status_line import main as status_line

        status_line()
        return
    from observer.base.errors import Refused

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # a service's or cron's locale may be ASCII
    try:
        if arguments[:1] == ["note"]:
            from observer.cli.quick_note import try_note

            if try_note(arguments[1:]):
                return
        _run_command(arguments)
    except Refused as error:
        print(f"tmbridge: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"tmbridge: {error.filename or 'a system call'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(1)


def _run_command(arguments: list[str]) -> None:
    from observer.base.errors import Refused
    from observer.base.tmux import TmuxError
    from observer.cli.app import app

    try:
        app(_with_config_first(arguments), prog_name="tmbridge")
    except TmuxError as error:
        raise Refused(str(error)) from None


def _with_config_first(arguments: list[str]) -> list[str]:
    """Moves `--config` to the front, so that every command takes it before or after its name."""
    for place, word in enumerate(arguments[: arguments.index("--") if "--" in arguments else None]):
        if word == "--config" or word.startswith("--config="):
            end = place + (2 if word == "--config" else 1)
            if end > len(arguments):
                return [word]  # Typer then says that it lacks its value
            return [*arguments[place:end], *arguments[:place], *arguments[end:]]
    return arguments
