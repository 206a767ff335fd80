import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from bethink import SHARED, ConflictError, InvalidArgumentError, InvalidExportError
from bethink.importers import import_files
from tests.importers.samples import CHAT, MARCH, contents, counts, lines, node, said, saved, tree, turns
from tests.support import CORK, WHERE, assistant, calls, day, objects, result, tell, user


def test_an_imported_chat_is_recalled_and_gives_facts(memory, tmp_path):
    file = saved(tmp_path, CHAT)
    assert counts(import_files(memory, file, subject="ann")) == (6, 0, 0, 0)
    assert counts(import_files(memory, str(file), subject="ann")) == (0, 6, 0, 0)
    memory.settle()
    assert [len(turn.messages) for turn in turns(memory)] == [2, 2, 2]
    assert CORK in memory.recall(WHERE, subject="ann").text
    assert objects(memory, "lives_in") == ["Cork"]


def test_every_shape_of_a_transcript_is_the_same_chat(quick, tmp_path):
    whole = {"messages": CHAT}
    files = [
        *(saved(tmp_path, data, f"{n}.json") for n, data in enumerate([CHAT, whole, [CHAT], [whole]])),
        saved(tmp_path, {"results": [], "conversations": [whole]}),
        *(lines(tmp_path, rows, f"{n}.jsonl") for n, rows in enumerate([CHAT, [CHAT], [whole]])),
    ]
    assert counts(import_files(quick, files, subject=SHARED)) == (6, 42, 0, 0)
    assert said(quick, SHARED) == contents(CHAT)


@pytest.mark.parametrize("write", [saved, lines])
def test_a_conversation_says_whose_it_is_even_after_its_messages(quick, tmp_path, write):
    rows = [
        {"messages": CHAT[:2], "id": name, "user_id": owner, "created_at": MARCH, "title": "T", "metadata": {"n": 1}}
        for name, owner in (("a", "ann"), ("b", 42))
    ]
    import_files(quick, write(tmp_path, rows))
    assert [(turn.subject, turn.conversation, turn.occurred_at, turn.metadata) for turn in turns(quick)] == [
        ("ann", "a", day(2024, 3, 5), {"title": "T", "n": 1}),
        ("42", "b", day(2024, 3, 5), {"title": "T", "n": 1}),
    ]


def test_a_log_may_interleave_people(quick, tmp_path):
    log = [message | {"user_id": name, "session_id": "s"} for message in CHAT for name in ("ann", "bob")]
    import_files(quick, lines(tmp_path, log))
    assert said(quick, "ann") == said(quick, "bob") == contents(CHAT)


def test_instructions_tools_and_images_are_skipped(quick, tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:"}}
    chat = [{"role": "system", "content": "Be kind."}, user([{"type": "text", "text": "Look."}, image]), user([image])]
    chat += [calls(("c", "look", {})), result("c"), assistant("A cat.")]
    assert counts(import_files(quick, saved(tmp_path, chat), subject="ann")) == (2, 0, 0, 4)
    assert said(quick) == ["Look.", "A cat."]


def test_chatgpt_gives_its_live_branch_with_its_times(quick, tmp_path):
    chat = tree(
        "g",
        a=node("root", "system", ""),
        b=node("a", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        old=node("b", "user", "I moved to Kork.", at=MARCH),
        c=node("b", "user", {"content_type": "image_asset_pointer"}, CORK, at=MARCH + 86_400.0),
        d=node("c", "assistant", "search('Cork')", recipient="web"),
        e=node("d", "assistant", content={"content_type": "thoughts", "thoughts": []}),
        f=node("e", "assistant", "It rains.\ue200cite\ue202turn0search1\ue201"),
        g=node("f", "user", "Oh."),
    )
    assert counts(import_files(quick, saved(tmp_path, [chat]), subject="ann")) == (3, 0, 0, 5)
    assert said(quick) == [CORK, "It rains.", "Oh."]
    assert {(turn.conversation, turn.occurred_at, turn.metadata["title"]) for turn in turns(quick)} == {
        ("c1", day(2024, 3, 6), "Moving")
    }


def test_a_reply_that_was_retried_since_is_added_alone(quick, tmp_path):
    nodes = {"a": node("root", "user", "Hi"), "b": node("a", "assistant", "One"), "c": node("a", "assistant", "Two")}
    tallies = [import_files(quick, saved(tmp_path, tree(leaf, **nodes)), subject="ann") for leaf in "bccb"]
    assert [counts(tally)[:2] for tally in tallies] == [(2, 0), (1, 1), (0, 2), (0, 2)]
    assert said(quick) == ["Hi", "One", "Two"]


def test_mem0_keeps_owners_times_and_metadata(quick, tmp_path):
    first = {"id": "1", "memory": "Lives in Cork", "user_id": "ann", "created_at": "2024-03-05T04:00:00-08:00"}
    rows = [
        first | {"hash": "f", "updated_at": None, "agent_id": "bot", "metadata": {"Topic": "home"}},
        first | {"id": "2", "user_id": "bob", "attributed_to": "assistant", "metadata": None, "run_id": "r"},
        first | {"id": "3", "expiration_date": "2024-04-01"},
    ]
    assert counts(import_files(quick, saved(tmp_path, {"results": rows, "relations": []}))) == (2, 0, 0, 1)
    ann, bob = turns(quick)
    assert (ann.subject, ann.occurred_at, ann.messages[0].role) == ("ann", day(2024, 3, 5), "user")
    assert ann.metadata == {
        "mem0_id": "1",
        "created_at": day(2024, 3, 5).isoformat(),
        "agent_id": "bot",
        "Topic": "home",
    }
    assert (bob.subject, bob.conversation, bob.messages[0].role) == ("bob", "r", "assistant")

    rows[0] |= {"memory": "Lives in Galway", "updated_at": "2024-06-01T12:00:00Z"}
    assert counts(import_files(quick, saved(tmp_path, rows[::-1]))) == (1, 1, 0, 1)
    assert turns(quick)[-1].occurred_at == day(2024, 6, 1)


def test_a_subject_takes_the_place_of_one_person_and_never_mixes_two(quick, tmp_path):
    ann, bob = ({"id": name, "memory": f"Is called {name}", "user_id": name} for name in ("ann", "bob"))
    for files in ([saved(tmp_path, [ann, bob])], [saved(tmp_path, ann, "a.json"), saved(tmp_path, bob, "b.json")]):
        for subject in ("ann", SHARED):
            with pytest.raises(InvalidArgumentError, match="second person"):
                import_files(quick, files, subject=subject)
    assert said(quick) == []
    import_files(quick, saved(tmp_path, [ann, {"memory": "Likes brevity", "agent_id": "bot"}]), subject="cy")
    assert said(quick, "cy") == ["Is called ann", "Likes brevity"]


def test_a_reply_that_names_nobody_belongs_to_the_one_person_in_its_conversation(quick, tmp_path):
    rows = [user("A", user_id="ann", chat_id=1), user("B", user_id="bob", chat_id=2)]
    rows += [assistant("To A") | {"chat_id": 1, "user_id": None}, assistant("To B") | {"chat_id": 2}]
    import_files(quick, lines(tmp_path, rows))
    assert (said(quick, "ann"), said(quick, "bob")) == (["A", "To A"], ["B", "To B"])
    rows[1]["content"] = [{"type": "image_url"}]
    with pytest.raises(InvalidArgumentError, match="line 3: there is no user_id"):
        import_files(quick, lines(tmp_path, [row | {"chat_id": 3} for row in rows]))


def test_the_items_of_the_responses_api_are_a_transcript(quick, tmp_path):
    items = [
        user([{"type": "input_text", "text": CORK}]),
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]},
        {"type": "function_call", "call_id": "1", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "rain"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It rains."}]},
    ]
    assert counts(import_files(quick, saved(tmp_path, items), subject="ann")) == (2, 0, 0, 3)
    assert said(quick) == [CORK, "It rains."]


def test_chatgpts_links_give_their_names_and_its_widgets_nothing(quick, tmp_path):
    words = 'See \ue200entity\ue202["city","Cork",0]\ue201.\ue200image_group\ue202{"query":["Cork"]}\ue201'
    import_files(quick, saved(tmp_path, [tree("a", a=node("root", "assistant", words))]), subject="ann")
    assert said(quick) == ["See Cork."]


def test_a_zipped_export_is_to_be_unpacked(quick, tmp_path):
    (tmp_path / "export.zip").write_bytes(b"PK\x03\x04\x14\x00\xff")
    with pytest.raises(InvalidArgumentError, match=r"unpack .*conversations\.json"):
        import_files(quick, tmp_path / "export.zip", subject="ann")


def test_an_export_of_our_own_is_handed_over(quick, tmp_path):
    tell(quick, CORK, "I keep bees.", metadata={"share": 0.1})
    export, other = quick.export(subject="ann"), quick.project("other")
    file = saved(tmp_path, export)
    assert [counts(import_files(other, file))[:2] for _ in range(2)] == [(2, 0), (0, 2)]
    assert objects(other, "lives_in") == ["Cork"]
    with pytest.raises(ConflictError, match=r"chats\.json: "):
        import_files(other, file, subject="bob")
    file.write_text(json.dumps(export).replace("bees", "wasps"))
    with pytest.raises(InvalidExportError, match=r"chats\.json: export\."):
        import_files(other, file)


def test_the_format_can_be_said(quick, tmp_path):
    import_files(quick, saved(tmp_path, [user("Hi", memory="Lives in Cork")]), subject="ann", format="mem0")
    assert said(quick) == ["Lives in Cork"]


def test_a_file_is_read_however_it_was_saved(quick, tmp_path):
    chat = [user("Café 🐝", created_at=MARCH, user_id="ann"), assistant("Oui.", user_id="ann")]
    clean = "\n".join(json.dumps(message, ensure_ascii=False) for message in chat)
    shouted = clean.replace('"role": "user"', '"Role": "USER"').replace("created_at", "createdAt")
    ways = [clean.encode(code) for code in ("utf-8", "utf-8-sig", "utf-16")]
    for data in [*ways, f"\n{clean}\n".replace("\n", "\r\n\r\n").encode(), shouted.encode()]:
        (tmp_path / "chat").write_bytes(data)
        assert import_files(quick, tmp_path / "chat").done == 2
        assert said(quick) == ["Café 🐝", "Oui."]


def test_half_an_emoji_costs_nothing_else(quick, tmp_path):
    texts = ["a\ud83d…", "\ude00b", "\\ud83d", "🐝" * 30_000]
    import_files(quick, lines(tmp_path, map(user, texts)), subject="ann")
    assert said(quick) == ["a\ufffd…", "\ufffdb", *texts[2:]]


def test_a_time_is_the_same_however_it_is_written(quick, tmp_path):
    at = datetime(2024, 3, 25, 14, 30, tzinfo=UTC).timestamp()
    spellings = [at, at * 1000, f"{at:.0f}", f"/Date({at:.0f}000)/", "2024-03-25T14:30:00Z", "2024-03-25 15:30+01:00"]
    spellings += ["2024-03-25 14:30:00 UTC", "2024/3/25 14:30", "25.03.2024 14:30", "3/25/2024 2:30:00 PM"]
    spellings += ["Mon, 25 Mar 2024 10:30:00 -0400", "March 25th, 2024 at 2:30 p.m.", "Mon Mar 25 14:30:00 2024"]
    for spelling in spellings:
        import_files(quick, saved(tmp_path, [user("Hi", timestamp=spelling)]), subject="ann")
        assert [turn.occurred_at.timestamp() for turn in turns(quick)] == [at], spelling
    local = saved(tmp_path, [user("Hi", timestamp="2024-03-25 16:30")])
    import_files(quick, local, subject="bob", zone=timezone(timedelta(hours=2)))
    assert turns(quick, "bob")[0].occurred_at.timestamp() == at
