"""The command `tmbridge config`."""

import typer

from observer.base.errors import Refused
from observer.cli.common import Json, config_file, configured, say, say_json, say_result

app = typer.Typer(help="Find, show, check or start the config file.", no_args_is_help=True)


@app.command()
def path(as_json: Json = False) -> None:
    """Print where the config file is looked for."""

    found = config_file()
    say_result(as_json, {"path": str(found), "exists": found.exists()}, str(found))


@app.command()
def show(as_json: Json = False) -> None:
    """Print the config in force, with its defaults."""
    import msgspec
    import yaml

    from observer.config.template import as_data

    data = msgspec.json.decode(msgspec.json.encode(as_data(configured())))  # YAML would tag a tuple
    say_result(as_json, data, yaml.safe_dump(data, sort_keys=False, allow_unicode=True))


@app.command()
def check(as_json: Json = False) -> None:
    """Check the config. Exits 2 at the first fault, and names its place."""
    from observer.base.paths import state_home
    from observer.operations.config_warnings import config_warnings

    warnings = config_warnings(state_home(), configured())
    found = config_file()
    if as_json:
        say_json({"path": str(found), "exists": found.exists(), "valid": True, "warnings": warnings})
    else:
        say(f"{found}: valid" if found.exists() else f"{found}: not there, so the defaults hold")
        for warning in warnings:
            say(f"warning: {warning}", "yellow")


@app.command()
def init() -> None:
    """Write a config with every key explained and commented out."""
    from observer.base.files import write_atomic
    from observer.config.template import template

    found = config_file()
    if found.exists():
        raise Refused(f"{found} already exists; edit it, or move it away first")
    write_atomic(found, template())
    say(f"wrote {found}")
