"""A value that is known to be secret is masked wherever it comes again."""

import pytest

from observer.redaction.known import learn_variables
from observer.redaction.masking import ScreenRedactor, redact, show_masks
from observer.sources.project_files import DotenvFiles

VALUE = "plumharbourlantern"


@pytest.mark.parametrize(
    "variables",
    [
        {"DB_PASS": VALUE},
        {"OTP_SEED": VALUE},
        {"ADMIN_LOGIN": f"ann:{VALUE}"},
        {"DATABASE_URL": f"pg://app:{VALUE}@db"},
    ],
)
def test_a_variables_value_is_masked_in_any_sentence_and_wherever_a_screen_wraps_it(variables):
    assert VALUE in redact(f"I typed {VALUE} there")
    learn_variables(variables)
    assert redact(f"I typed {VALUE} there") == "I typed [redacted] there"
    for cut in range(1, len(VALUE)):
        rows = ScreenRedactor().redact_rows([f"│ I typed {VALUE[:cut]} │", f"│ {VALUE[cut:]} there │"], 40)
        assert show_masks(" ".join(rows)) == "│ I typed [redacted] │ │ [redacted] there │"


def test_a_value_that_a_rule_has_recognised_is_masked_when_it_comes_alone():
    assert redact("so 9c50a33f4be1d0c2 it is") == "so 9c50a33f4be1d0c2 it is"
    redact("API_TOKEN=9c50a33f4be1d0c2")
    assert redact("so 9c50a33f4be1d0c2 it is") == "so [redacted] it is"


def test_settings_and_everyday_words_are_not_learned():
    learn_variables(
        {"DB_PASSWORD": "shopkeeper", "DB_USER": "shopkeeper", "PGPASSWORD": "postgres", "SSH_KEY": "/home/ann/id_rsa"}
        | {"TOKEN_LIMIT": "20000000", "AUTH_URL": "https://id.example.com", "PWD": "/home/ann/shop"}
    )
    redact("password: something")
    text = "shopkeeper postgres /home/ann/id_rsa 20000000 https://id.example.com /home/ann/shop something"
    assert redact(text) == text


@pytest.mark.parametrize(
    "line", ["API_KEY={}", "export API_KEY='{}'", '\ufeffAPI_KEY = "{}"\r', "API_KEY={} # for the shop\r"]
)
def test_a_dotenv_file_is_read_as_people_save_it_and_again_when_it_changes(tmp_path, line):
    files = DotenvFiles(str(tmp_path))
    files.learn()
    (tmp_path / ".env.example").write_text("API_KEY=anexamplevalue\n")
    for value in (VALUE, "anotherlongvalue"):
        (tmp_path / ".env.local").write_text(line.format(value) + "\nMODE=quickerthanever\n")
        files.learn()
        assert redact(f"{value}, anexamplevalue, quickerthanever") == "[redacted], anexamplevalue, quickerthanever"


def test_the_dotenv_files_of_a_repositorys_parts_are_read_and_those_under_another_folder_are_not(tmp_path):
    (tmp_path / "apps/web").mkdir(parents=True)
    (tmp_path / "apps/web/.env").write_text(f"API_KEY={VALUE}\n")
    DotenvFiles(str(tmp_path)).learn()
    assert redact(VALUE) == VALUE
    (tmp_path / ".git").mkdir()
    DotenvFiles(str(tmp_path)).learn()
    assert redact(VALUE) == "[redacted]"
