"""What a failed wait reports."""

import pytest
from world import wait_for


def test_a_time_out_names_the_condition_its_last_value_and_the_daemons_log(world):
    (world.root / "daemon.log").write_text("the pane is gone\n")
    episodes = []
    with pytest.raises(AssertionError) as failure:
        wait_for(lambda: episodes[1:], seconds=0)
    assert "lambda: episodes[1:]" in str(failure.value)
    assert "last value: []" in str(failure.value)
    assert "the pane is gone" in str(failure.value)
