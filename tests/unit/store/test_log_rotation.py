"""Following a log across rotation, and removing old logs."""

from observer.store import capture_log
from observer.store.capture_log import FileTail


def test_following_loses_no_line_across_rotation_and_old_logs_go(tmp_path, monkeypatch):
    monkeypatch.setattr(capture_log, "ROTATE_AT", 300)
    log, follower, seen = capture_log.CaptureLog(str(tmp_path)), FileTail(str(tmp_path / "capture.log"), None), []
    for number in range(100):
        log.mark(str(number), 0)
        seen += follower.new_lines() if number % 3 == 0 else []
    assert [int(line.split()[-1]) for line in seen] == list(range(100))
    assert len(list(tmp_path.iterdir())) == 1 + capture_log.KEPT
