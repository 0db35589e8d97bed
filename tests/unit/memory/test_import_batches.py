import json

import pytest

from observer.memory.chat import reading
from observer.writer.writer import Writer


@pytest.mark.usefixtures("in_process")
def test_an_import_that_was_stopped_goes_on_where_it_was(world, shop, monkeypatch):
    chat = "".join(f"| 2026-01-01 | DECISION | Chose option {number} |\n" for number in range(10))
    apply, sent = Writer.apply, []

    def stopping(writer, request, now):
        sent.append(len(request.entries))
        if len(sent) == 2:
            raise OSError(0, "stopped")
        return apply(writer, request, now)

    monkeypatch.setattr(reading, "BATCH_WORK", 4)
    monkeypatch.setattr(Writer, "apply", stopping)
    world.run("import", "--agent", "a", stdin=chat, folder=shop, code=1)
    again = world.run("import", "--agent", "a", "--json", stdin=chat, folder=shop)
    assert json.loads(again) == {"imported": 6, "known": 4}
    assert sent == [4, 4, 4, 4, 2]
