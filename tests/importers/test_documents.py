import random

import pytest

from bethink import SHARED, InvalidArgumentError, Memory
from bethink.importers import ingest
from tests.importers.samples import counts, flat, said, turns
from tests.support import CORK, objects, tell, texts

LONG = "\n\n".join(f"Paragraph {number} is about nothing much. " * 5 + "So." for number in range(150))


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


def write(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def files(memory):
    return sorted((turn.metadata["file"], turn.messages[0].content) for turn in turns(memory))


def test_a_document_is_recalled_by_everyone_and_an_edit_replaces_it(memory, docs):
    write(docs, "policy/refunds.md", "Refunds take 14 days.")
    assert counts(ingest(memory, docs, subject=SHARED)) == (1, 0, 0, 0)
    assert counts(ingest(memory, docs, subject=SHARED)) == (0, 1, 0, 0)
    write(docs, "policy/refunds.md", "Refunds take 30 days.")
    assert ingest(memory, docs, subject=SHARED).replaced == 1
    found = memory.search("How long do refunds take?", subject="ann", where={"file": "policy/refunds.md"})
    assert texts(found) == ["Refunds take 30 days."]


def test_a_persons_notes_give_facts_unless_someone_else_speaks(quick, docs):
    write(docs, "diary.txt", CORK)
    ingest(quick, docs, subject="ann")
    ingest(quick, docs, subject="bob", role="assistant")
    quick.settle()
    assert (objects(quick, "lives_in"), objects(quick, "lives_in", "bob")) == (["Cork"], [])


def test_a_folder_gives_its_visible_text_and_warns_of_the_rest(quick, docs):
    given = {"a.MD": "A", ".b.md": "B", ".git/c.txt": "C", "d.png": b"\x89PNG", "e.txt": " \n", "f.txt": b"zq\n\0\1"}
    for name, text in (given | {"g.txt": "zq café".encode("cp1252")}).items():
        write(docs, name, text)
    (docs / "loop").symlink_to(docs)
    (docs / "h.md").symlink_to(docs / "nowhere")
    seen = []
    tally = ingest(quick, [docs, docs / "a.MD"], subject="ann", progress=seen.append)
    assert (counts(tally), said(quick)) == ((1, 0, 0, 5), ["A"])
    assert [so_far.done for so_far in seen] == [1, 2, 3, 4, 5, 6]
    assert [warning.removeprefix(f"{docs}/")[:24] for warning in tally.warnings] == [
        "f.txt, line 2: has a NUL",
        "g.txt, line 1: not UTF-8",
        "nowhere: cannot be read:",
    ]
    with pytest.raises(InvalidArgumentError, match=r"f\.txt, line 2"):
        ingest(quick, [docs / ".b.md", docs / "f.txt"], subject="ann")
    assert ingest(quick, docs / ".b.md", subject="ann").new == 1


def test_saving_a_file_another_way_is_no_edit(quick, docs):
    text = "# Café\n\nOpen late."
    for data in (text, text.encode("utf-8-sig"), text.encode("utf-16"), text.replace("\n", "\r\n") + "\r\n"):
        assert ingest(quick, write(docs, "a.md", data), subject="ann").replaced == 0
        assert said(quick) == [text]


def test_a_long_file_is_cut_between_paragraphs(quick, docs):
    ingest(quick, write(docs, "a.md", LONG), subject="ann")
    assert len(said(quick)) > 2
    assert "\n\n".join(said(quick)) == LONG


def test_nothing_else_is_replaced(quick, docs):
    tell(quick, "One.", conversation="notes.md")
    ingest(quick, write(docs, "a/notes.md", "One."), subject="bob")
    ingest(quick, write(docs, "a/notes.md", "One."), subject="ann")
    ingest(quick, write(docs, "b/notes.md", "Two."), subject="ann")
    (docs / "b/notes.md").unlink()
    ingest(quick, write(docs, "a/notes.md", ""), subject="ann")
    assert (said(quick, "ann"), said(quick, "bob")) == (["One.", "Two."], ["One."])


def test_what_was_erased_stays_out_under_any_name_until_it_is_restored(quick, docs):
    file = write(docs, "a.md", LONG)
    ingest(quick, docs, subject="ann")
    parts = said(quick)
    quick.erase(turns=[turns(quick)[1].id])
    file.rename(docs / "b.md")
    for _ in range(2):
        ingest(quick, docs, subject="ann")
        assert said(quick) == parts[:1] + parts[2:]
    quick.erase(subject="ann")
    assert counts(ingest(quick, docs, subject="ann")) == (0, 0, 1, 0)
    assert [ingest(quick, docs, subject="ann", restore=True).new for _ in range(2)] == [1, 0]
    assert said(quick) == parts


def test_an_interrupted_edit_loses_nothing_and_is_finished_later(quick, docs):
    def interrupt(tally):
        if tally.new:
            raise KeyboardInterrupt

    ingest(quick, write(docs, "a.md", "Old."), subject="ann")
    write(docs, "a.md", "New.")
    write(docs, "b.md", "Other.")
    with pytest.raises(KeyboardInterrupt):
        ingest(quick, docs, subject="ann", progress=interrupt)
    assert said(quick) == ["Old.", "New."]
    ingest(quick, docs, subject="ann")
    assert said(quick) == ["New.", "Other."]


def test_redacted_paths_change_nothing(path, docs):
    write(docs, "a.md", "Same.")
    write(docs, "b.md", "Same.")
    with Memory(path, embedder=flat, redact=lambda text: text.replace("docs", "*")) as memory:
        assert [ingest(memory, docs, subject="ann").new for _ in range(2)] == [2, 0]
        assert said(memory) == ["Same.", "Same."]


@pytest.mark.parametrize("seed", range(3))
def test_memory_follows_a_folder_through_edits_undos_moves_and_copies(quick, docs, seed):
    chance = random.Random(seed)
    write(docs, "first.md", "Text 0.")
    for step in range(25):
        ingest(quick, docs, subject=SHARED)
        assert files(quick) == sorted((file.name, file.read_text()) for file in docs.iterdir())
        file, other = chance.choice(sorted(docs.iterdir())), docs / f"{chance.randrange(6)}.md"
        action = chance.choice(["edit", "undo", "move", "copy"])
        if action in ("edit", "undo"):
            file.write_text(f"Text {step + 1 if action == 'edit' else chance.randrange(step + 1)}.")
        elif action == "move":
            file.rename(other)
        else:
            other.write_text(file.read_text())
