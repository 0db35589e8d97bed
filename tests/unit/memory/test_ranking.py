"""How `recall` ranks its hits."""

from observer.memory.recall.search import fused


def test_words_lift_a_hit_and_a_far_meaning_alone_makes_none():
    scores = fused({1: 1.0, 4: 0.25}, {1: 0.5, 2: 0.55, 3: 0.1})
    assert sorted(scores, key=scores.get, reverse=True) == [1, 2, 4]
