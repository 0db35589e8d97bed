import json

import pytest

from observer.writer import writer as writing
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

    monkeypatch.setattr(writing, "IMPORT_SLICE", 0)
    monkeypatch.setattr(Writer, "apply", stopping)
    world.run("import", "--agent", "a", stdin=chat, folder=shop, code=1)
    again = world.run("import", "--agent", "a", "--json", stdin=chat, folder=shop)
    assert json.loads(again) == {"imported": 9, "known": 1}
    assert sent == [10, 9, 10, *range(8, 0, -1)]
