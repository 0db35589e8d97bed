"""The table of labelled sentences pins what each one is called."""

import pytest
from samples import FIXTURES

from observer.config.cues import Cues, cue_names
from observer.extraction.classifier import Classifier
from observer.text.markdown import read_markdown

CLASSIFIER = Classifier(Cues())
ROWS = [line.split("\t") for line in (FIXTURES / "sentences.tsv").read_text().splitlines()[1:]]


@pytest.mark.parametrize(("speaker", "kind", "sentence"), ROWS)
def test_a_sentence_is_called_what_the_table_says(speaker, kind, sentence):
    if speaker == "user":
        assert CLASSIFIER.user_kind(sentence) == kind
    else:
        assert CLASSIFIER.agent_kind(read_markdown(sentence.replace("\\n", "\n"))[-1]) == kind


def test_a_limit_weighs_more_than_a_plain_request_and_that_more_than_a_go_ahead():
    said = ["the kiosks only have 512 MB", "add a footer to the receipt", "go on"]
    weights = [CLASSIFIER.user_weight(text, CLASSIFIER.user_kind(text)) for text in said]
    assert weights[0] > weights[1] > weights[2]


def test_a_cue_name_of_the_first_release_still_takes_phrases():
    assert {"soft_rule_opening", "frustration", "done_opening", "routine", "alternative"} <= set(cue_names())
    assert Classifier(Cues({"soft_rule_opening": ("niemals",)})).user_kind("Niemals vendor/ ändern.") == "rule"
