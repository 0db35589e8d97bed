"""An episode's words are hidden once they are forgotten."""

from observer.state.forgetting import FORGOTTEN, shown_row, tombstone_for
from observer.state.records import Data, Row, stamp
from triggers.episodes import Episode


def test_a_row_shows_an_episode_without_its_forgotten_words():
    episode = Episode("api_error", 10, "rule", text="Acme Corp is over its cap")
    row = Row(timestamp=stamp(10), event="API error: Acme Corp is over its cap", data=Data(episode=episode))
    shown = shown_row(row, [tombstone_for("acme corp", 20, False)])
    assert (shown.event, shown.data.episode.text) == (FORGOTTEN, FORGOTTEN)
    assert shown_row(row, [tombstone_for("other words", 20, False)]) == row
