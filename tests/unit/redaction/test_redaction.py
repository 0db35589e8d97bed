import pytest
from hypothesis import given
from hypothesis import strategies as st

from observer.base.paths import escaped
from observer.redaction.masking import ScreenRedactor, redact

BODY = "Zq8xV2mN7pL4kR9tW3yB6cD1fG5hJ0sA"
SECRETS = [
    f"sk-ant-api03-{BODY}",
    f"sk_live_{BODY}",
    f"ghp_{BODY}",
    f"xoxb-12-{BODY}",
    f"AIza{BODY}",
    f"DB_PASSWORD={BODY[:16]}",
    f'"api_key": "{BODY[:18]}"',
    f"Authorization: Bearer {BODY[:20]}",
    f"postgres://app:{BODY[:16]}@db/shop",
    BODY + BODY.swapcase(),
]


def leaks(text):
    return [BODY[start : start + 6] for start in range(len(BODY) - 5) if BODY[start : start + 6] in text]


@pytest.mark.parametrize(
    "secret", [*SECRETS, f"-----BEGIN RSA PRIVATE KEY-----\n{BODY[:20]}\n-----END RSA PRIVATE KEY-----"]
)
def test_a_secret_is_masked(secret):
    assert leaks(redact(f"use {secret} here")) == []


@pytest.mark.parametrize("gutter", ["", "  ", "  ┃  ", "│ ", "diff> ", "      + "])
@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_masked_wherever_the_program_wraps_it(secret, gutter):
    for cut in range(1, len(secret)):
        first = f"{gutter}{'word ' * 20}"[: 79 - cut] + " " + secret[:cut]
        rows = [first.rstrip(), gutter + secret[cut:].lstrip() + " and so on"]
        assert leaks("\n".join(ScreenRedactor().redact_rows(rows, 80))) == [], rows


def test_a_half_drawn_secret_and_a_half_scrolled_one_are_masked():
    assert redact("key sk-ant-api03-Zq8") == "key [redacted]"
    redactor = ScreenRedactor()
    redactor.redact_rows([f"the key is ghp_{BODY}"], 80)
    assert leaks(redactor.redact_rows([f"  {BODY[14:]} is in the file"], 80)[0]) == []


@pytest.mark.parametrize(
    "text",
    [
        "the password is required, and the token: expires soon",
        'API_KEY = os.environ["API_KEY"]',
        "token = read_token()",
        "commit 9c50a33f4be1d0c2a7e65f3b8d19c4e07a52b6d8 on task-runner",
        "Tokens: 2.6k sent, max_tokens=4096",
        "src/main/java/com/Example2/service/OrderServiceFactoryImpl",
        "https://example.com:8080/path",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@given(st.text(min_size=1), st.text(min_size=1))
def test_names_become_distinct_single_path_components(first, second):
    assert "/" not in escaped(first)
    assert not escaped(first).startswith(".")
    assert (escaped(first) == escaped(second)) == (first == second)
