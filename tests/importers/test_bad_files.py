import json
import os

import pytest

from bethink import EVERYONE, InvalidArgumentError, LimitError, limits
from bethink.importers import import_files, ingest
from tests.importers.samples import CHAT, node, said, saved, tree
from tests.support import user

GOOD = json.dumps(user("zq words", user_id="ann"))


def after_a_good_line(row):
    return f"{GOOD}\n{row if isinstance(row, str) else json.dumps(row)}\n".encode()


BAD = [
    (b"", "line 1: the file is empty"),
    (after_a_good_line('{"role": "user", "content": zq}'), "line 2: not JSON: invalid char"),
    (f'[{GOOD}, {{"content": "zq'.encode(), r"line 1, at \[1\]: not JSON: it is cut short"),
    (after_a_good_line("") + '"zq café"'.encode("cp1252"), "line 3: not UTF-8"),
    (after_a_good_line('"zq"'), "line 2: must be a JSON object"),
    (after_a_good_line({"zq": "zq"}), "line 2: not a message"),
    (after_a_good_line(user("zq")), "line 2: .* pass a subject"),
    (after_a_good_line({"messages": [{"role": "zq", "content": "zq"}]}), r"line 2, at messages\[0\]: role must be"),
    (after_a_good_line({"role": "user", "text": "zq"}), "line 2: a message needs a role and content"),
    (after_a_good_line(user({"zq": 1})), "line 2: content must be"),
    (after_a_good_line(user("zq", date="zq")), "line 2: date: not a date"),
    (after_a_good_line(user("zq", date="01/02/2024")), "line 2: date: either number may be the month"),
    (after_a_good_line(user("zq", date=20240102)), "line 2: date: not a date"),
    (after_a_good_line(user("zq", user_id="zq" * 200)), "line 2: user_id: 400 characters is above"),
    (after_a_good_line(user("zq", metadata={"zq": "zq" * 9_000})), "line 2: metadata: .* above the limit"),
    (after_a_good_line({"memory": None}), "line 2: memory: must be a string"),
    (after_a_good_line(tree("zq")), "line 2: current_node is not in the mapping"),
    (after_a_good_line(tree("a", a=node("a", "user", "zq"))), "line 2: mapping: a node is its own ancestor"),
    (after_a_good_line(tree("a", a=node("root", "zq", "zq"))), "line 2: node 1 of the live branch: role"),
    (after_a_good_line(tree(None, a=node("root", "user"), b=node("root", "user"))), "line 2: current_node: missing"),
    (b"[" * 1_000_000, "line 1.* nested deeper"),
    (b'{"zq":' * 1_000_000, "line 1: nested deeper"),
    (b"[" + b'{"zq":' * 1_000_000, "line 1.* nested deeper"),
    (b"[1" + b"0" * 5_000 + b"]", "line 1.* overflow"),
]


def test_a_bad_file_is_named_with_the_place_and_the_cause_and_nothing_is_stored(quick, tmp_path):
    good, bad = saved(tmp_path, {"messages": CHAT, "user_id": "ann"}), tmp_path / "bad.json"
    for data, message in BAD:
        bad.write_bytes(data)
        with pytest.raises(InvalidArgumentError, match=rf"bad\.json, {message}") as raised:
            import_files(quick, [good, bad])
        assert "zq" not in str(raised.value).replace(str(tmp_path), "")
    assert said(quick) == []


def test_what_is_too_large_is_refused(quick, tmp_path):
    file = tmp_path / "large.json"
    file.write_text('[{"content": "' + "a" * (limits.RECORD_CHARACTERS + 100_000))
    with pytest.raises(LimitError, match=r"large\.json, line 1, at \[0\]: longer than"):
        import_files(quick, file, subject="ann")
    file.write_text('{"content": [' + "0," * 2 * limits.RECORD_TOKENS)
    with pytest.raises(LimitError, match="tokens of JSON"):
        import_files(quick, file, subject="ann")
    file.write_text('{"format": "bethink-export", "version": 1}\n')
    os.truncate(file, limits.IMPORT_CHARACTERS + 1)
    for bring in (import_files, ingest):
        with pytest.raises(LimitError, match=r"large\.json.* larger than"):
            bring(quick, file, subject="ann")


@pytest.mark.parametrize("bring", [import_files, ingest])
def test_wrong_arguments_are_named(quick, tmp_path, bring):
    os.mkfifo(tmp_path / "pipe")
    for paths, subject, message in [
        (tmp_path / "missing", "ann", "missing: cannot be read: No such file"),
        (tmp_path / "pipe", "ann", "pipe: must be a file"),
        ("", "ann", "paths: must be a path"),
        ([None], "ann", "paths: must be a path"),
        ([], EVERYONE, "subject: EVERYONE"),
        ([], " ", "subject: must not be blank"),
    ]:
        with pytest.raises(InvalidArgumentError, match=message):
            bring(quick, paths, subject=subject)
