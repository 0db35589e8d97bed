"""A file system that ignores case, no network, and recordings with absurd times."""

import os
from pathlib import Path

import pytest

from observer.base.errors import BadUsage, Refused
from observer.base.paths import agent_folder
from observer.memory.recall.model_files import FILES, model_folder
from observer.sources.recordings.cast import Cast


@pytest.fixture
def case_blind_home(tmp_path, monkeypatch):
    def lexists(path):
        return any(str(each).lower() == str(path).lower() for each in tmp_path.rglob("*"))

    monkeypatch.setattr(os.path, "lexists", lexists)
    (tmp_path / "state").mkdir()
    return str(tmp_path / "state")


@pytest.mark.parametrize("released", ["", "Work", "work"])
def test_names_that_differ_in_case_get_their_own_folders_and_an_old_one_is_kept(case_blind_home, released):
    names = ("Work", "work", "WORK")
    if released:
        os.makedirs(old := f"{case_blind_home}/agents/{released}")
        assert agent_folder(case_blind_home, released) == old
    folders = [agent_folder(case_blind_home, name) for name in names]
    assert len({folder.lower() for folder in folders}) == 3
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    assert [agent_folder(case_blind_home, name) for name in names] == folders


def test_a_failed_download_is_said_plainly_and_not_repeated_at_once(tmp_path):
    tries = []

    def offline():
        tries.append(1)
        raise ConnectionError("[Errno -3] raw words")

    for insist, expected in ((False, 1), (False, 1), (True, 2)):
        with pytest.raises(Refused, match="could not be downloaded") as refusal:
            model_folder(tmp_path, offline, insist)
        assert len(tries) == expected
        assert "Errno" not in str(refusal.value)
    snapshot = tmp_path / "models--Xenova--all-MiniLM-L6-v2/snapshots/abc"

    def online():
        (snapshot / "onnx").mkdir(parents=True)
        for name in FILES:
            (snapshot / name).touch()

    os.utime(tmp_path / "download-failed", (0, 0))
    assert model_folder(tmp_path, online, False) == snapshot
    assert model_folder(tmp_path, offline, True) == snapshot
    assert len(tries) == 2


@pytest.mark.parametrize("time", ["1e18", "-1e18", "NaN", "Infinity", "9" * 400], ids=lambda time: time[:8])
@pytest.mark.parametrize("place", ["timestamp", "width", "event"])
@pytest.mark.parametrize("version", [2, 3])
def test_an_absurd_number_in_a_cast_is_refused(tmp_path, version, place, time):
    values = {"timestamp": 1, "width": 80, "event": 1, place: time}
    path = Path(tmp_path, "a.cast")
    header = f'{{"version":{version},"width":{values["width"]},"height":24,"timestamp":{values["timestamp"]}}}'
    path.write_text(f'{header}\n[{values["event"]},"o","x"]\n')
    with pytest.raises(BadUsage, match=r"a\.cast"):
        list(Cast(path).events())
