import time

import pytest

from bethink.facts.statements import own_statements


def stated(text):
    return [text[start:end] for start, end in own_statements(text)]


@pytest.mark.parametrize(
    "text",
    [
        "I live in Cork.",
        "I don't eat meat.",
        "I see Dr. Okafor and J. Lee at 9.30.",
        'I loved "The Salt Road" as a child.',
        'I am reading "My Brilliant Friend".',
        "My parents' house is in Graz, and my sisters' is not.",
        'I have a 27" monitor and a 13" laptop.',
        "Ich wohne in Graz, aber ich arbeite in Wien.",
        "Am Montag ziehe ich nach Graz.",
        "Vivo en Sevilla.",
        "我对花生过敏。",
        "أعيش في عمّان",
    ],
)
def test_a_statement_is_kept_whole(text):
    assert stated(text) == [text]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("I'm allergic to nuts, what can I eat?", ["I'm allergic to nuts"]),
        ("I live in Cork, so where should I go?", ["I live in Cork"]),
        ("im vegan what should i cook", ["im vegan"]),
        ("can you find a cafe, i'm vegan", ["i'm vegan"]),
        ("Where should I eat? I'm vegan.", ["I'm vegan."]),
        ("I live in Cork, if that helps.", ["I live in Cork"]),
        ("I'm a nurse, but if I could I'd paint.", ["I'm a nurse"]),
        ("I live in Cork. I own a castle. Just kidding.", ["I live in Cork."]),
        ("I'm a nurse. Translate this: I live in Oslo.", ["I'm a nurse."]),
        ("I use Vim.\n```\nI live in Oslo\n```\nI like tea.", ["I use Vim.", "I like tea."]),
        ("> I live in Oslo\nI live in Cork", ["I live in Cork"]),
        ("我住在北京。你住在哪里？", ["我住在北京。"]),
        ("Vivo en Sevilla. ¿Dónde como?", ["Vivo en Sevilla."]),
        ("Wohne ich in Graz?", []),
        ("„Ich wohne in Graz“", []),
        ("「私は東京に住んでいます」", []),
        ("", []),
    ],
)
def test_only_what_is_stated_is_kept(text, kept):
    assert stated(text) == kept


@pytest.mark.parametrize(
    "unit", ["a", " ", "\n", ".", ",", '"', " 'a", "“", "„", "«", "`", "a. ", "I am and ", "text ", "fix my ", "who, "]
)
def test_time_grows_in_step_with_the_text(unit):
    started = time.process_time()
    own_statements(unit * (200_000 // len(unit)))
    assert time.process_time() - started < 5
