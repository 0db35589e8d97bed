"""The table of labelled sentences pins what each one is called."""

import pytest
from samples import FIXTURES

from observer.config.cues import Cues
from observer.config.schema import Config
from observer.extraction.classifier import Classifier
from observer.operations.config_warnings import config_warnings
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


@pytest.mark.parametrize(
    ("text", "carries_on"),
    [("carry on", True), ("Thanks! Go ahead.", True), ("thanks", False), ("Go on. Then add a footer.", False)],
)
def test_a_message_that_only_says_to_carry_on_is_known(text, carries_on):
    assert CLASSIFIER.only_says_carry_on(text) == carries_on


def test_a_cue_that_does_not_exist_is_named_and_stops_nothing(tmp_path):
    config = Config(cues={"verbs": ("x",), "rule_opening": ("niemals",)})
    assert [warning.text for warning in config_warnings(str(tmp_path), config)] == ["config: there is no cue `verbs`"]
    assert Classifier(Cues(config.cues)).user_kind("Niemals vendor/ ändern.") == "rule"
