"""A person with some of every kind of data."""

from tests.support import GARDENING, assistant, day, run_of, tell, user

ZED = "zed-7731"
REQUEST = "Please water my quillwort"


def populate(memory, subject=ZED):
    """Gives the turns of the conversation "first". Every rare word that they use has "quil" in it."""
    first = tell(
        memory,
        "I live in Quilmes.",
        "I work at Quilcorp.",
        subject=subject,
        conversation="first",
        occurred_at=day(2024, 3, 1),
    )
    said = [user(REQUEST), assistant("The quillwort is watered.")]
    first.append(
        memory.observe(said, subject=subject, conversation="first", key=f"{subject}/1", metadata={"a": "quill"})
    )
    memory.procedures.capture(run_of(REQUEST, "garden_water"), scope="garden", subject=subject)
    tell(memory, *GARDENING[:20], "I'm allergic to walnuts.", subject=subject, conversation="second")
    home = next(fact for fact in memory.facts.list(subject=subject) if fact.predicate == "lives_in")
    memory.facts.feedback(home.id, "Not Quilmes?", subject=subject)
    memory.sessions.save("first", b"the quillwort, in a session", subject=subject)
    memory.sessions.save("notes", b"a file", subject=subject, kind="file")
    memory.settle()
    return first
