"""The table of episode kinds."""

from dataclasses import MISSING, fields
from typing import get_args

import pytest

from triggers.kinds import EPISODE_KINDS, EpisodeKind, Kind


def test_every_kind_has_a_row() -> None:
    assert set(EPISODE_KINDS) == set(get_args(Kind))


def test_no_column_has_a_default() -> None:
    assert all(column.default is MISSING for column in fields(EpisodeKind))


def test_no_two_kinds_share_a_mark() -> None:
    assert len({row.mark[0] for row in EPISODE_KINDS.values()}) == len(EPISODE_KINDS)


@pytest.mark.parametrize("row", EPISODE_KINDS.values(), ids=list(EPISODE_KINDS))
def test_a_rows_columns_agree(row: EpisodeKind) -> None:
    assert row.stop or not row.need, "`report` explains a need by its stop"
    assert row.trigger or not row.holds_work, "only a trigger holds the work up"
