"""How often a poll starts tmux."""

from world import wait_for

from observer.base.tmux import Tmux
from observer.config.schema import Config
from observer.sources.tmux import poller as polling


def test_a_busy_pane_takes_one_call_and_a_flood_or_a_closed_pane_loses_nothing(world, monkeypatch):
    monkeypatch.setattr(polling, "BUSY_FOR", 600)
    pane, other = world.tmux.session("busy", "cat"), world.tmux.session("other", "cat")
    calls, run = [], Tmux.run
    monkeypatch.setattr(Tmux, "run", lambda *words, **options: calls.append(words) or run(*words, **options))
    poller = polling.Poller(Tmux(world.tmux.socket), Config(targets=("*",)), {})
    poller.poll()

    def poll_after(text):
        world.tmux.type(pane, text)
        wait_for(lambda: world.tmux.screen(pane).endswith(text.split()[-1]))
        calls.clear()
        poll = poller.poll()
        screen = next(sample.screen for sample in poll.samples if sample.pane.id == pane)
        return poll.present, set(screen.scrolled + screen.rows)

    assert "hello" in poll_after("hello")[1]
    assert len(calls) == 1
    world.tmux("kill-pane", "-t", other)
    assert poll_after("again")[0] == {pane}
    lines = [f"line{number}" for number in range(200)]
    assert poll_after("\n".join(lines))[1] >= set(lines[:1] + lines[-1:])
