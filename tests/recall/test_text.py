from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bethink.indexing.splitting import PASSAGE_CHARACTERS, split
from bethink.periods import periods
from bethink.recall import frame
from tests.support import GARDENING, day

pieces = st.sampled_from([*GARDENING[:3], " ", "\n", "\n\n", "x" * 700, " " * 700, "你好。", "1. "])


@given(st.lists(pieces, max_size=80).map("".join))
def test_passages_hold_every_visible_character_once(text):
    found = [text[start:stop] for start, stop in split(text)]
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(piece) <= PASSAGE_CHARACTERS and piece == piece.strip() for piece in found)


def test_a_long_message_is_cut_between_sentences_and_leaves_no_scrap():
    text = " ".join(GARDENING)
    found = [text[start:stop] for start, stop in split(text)]
    assert len(found) > 3
    assert all(piece[-1] in ".?" and len(piece) >= 190 for piece in found)


imitations = st.lists(
    st.sampled_from(["<", "/", "memory", " ", "\n", ">", "0123456789ab", "a", frame.frame(["x"])])
).map("".join)


@given(imitations)
def test_our_frame_is_recognised_whatever_it_holds(text):
    framed = frame.frame([frame.entry(day(2024, 1, 1), text, frame.disarm(text))])
    assert framed.count("</memory") == framed.count("<memory ") == 1
    assert frame.without_frames(f"before {framed} after") == "before  after"


def test_an_altered_frame_is_not_ours():
    altered = frame.frame(["I live in Cork"]).replace("Cork", "Oslo")
    assert frame.without_frames(altered) == altered


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("on 3 march, 2023", "2023-03-03 2023-03-03"),
        ("march 3rd 2023", "2023-03-03 2023-03-03"),
        ("2023-03-03", "2023-03-03 2023-03-03"),
        ("in feb", "2024-02-01 2024-02-29"),
        ("in december", "2023-12-01 2023-12-31"),
        ("during 2021", "2021-01-01 2021-12-31"),
        ("two weeks ago", "2024-04-27 2024-05-03"),
        ("last month", "2024-04-01 2024-04-30"),
        ("last week", "2024-05-06 2024-05-12"),
        ("last winter", "2023-12-01 2024-02-29"),
        ("for six years", ""),
        ("yesterday", "2024-05-13 2024-05-13"),
        ("last tuesday", "2024-05-07 2024-05-07"),
        ("the past 3 days", "2024-05-11 2024-05-14"),
        ("may i ask april", ""),
        ("31 february 2023", ""),
        ("order a-2023", ""),
    ],
)
def test_a_question_names_a_period(question, expected):
    assert " ".join(str(end) for period in periods(question, date(2024, 5, 14)) for end in period[:2]) == expected
