"""The table of fact kinds."""

from typing import get_args

from observer.state.fact_kinds import FACT_KINDS, FactKind, Policy


def test_every_kind_has_a_row() -> None:
    assert set(FACT_KINDS) == set(get_args(FactKind))


def test_no_column_has_a_default() -> None:
    assert not Policy._field_defaults
