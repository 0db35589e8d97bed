import io
import os
import sys
from unittest import mock

import pytest
from hypothesis import settings
from world import World

from observer.cli.entry import main
from observer.redaction.known import forget_all

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_known_secrets():
    forget_all()


@pytest.fixture
def shop(world):
    return world.project("shop")


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path.resolve())
    yield made
    made.close()
    assert "Traceback" not in made.read(made.root / "daemon.log")


@pytest.fixture
def in_process(world, monkeypatch, capsys):
    """`world.run` without a process for each command, for tests that give many and race none."""

    def run(*arguments, folder=None, code=0, stdin=""):
        with monkeypatch.context() as patch, mock.patch.dict(os.environ, world.env, clear=True):
            patch.chdir(folder or world.root)
            patch.setattr(sys, "argv", ["tmbridge", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
            try:
                main()
                exited = 0
            except SystemExit as end:
                exited = end.code
        printed = capsys.readouterr()
        assert exited == code, printed.err
        return printed.out if code == 0 else printed.err

    world.run = run
