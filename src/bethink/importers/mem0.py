"""A memory, as mem0's `get_all` gives it."""

from datetime import UTC

from bethink.errors import InvalidArgumentError
from bethink.importers.fields import Fields
from bethink.importers.said import Said, Setting, spoken
from bethink.storage.schema import now

_KEPT = ("agent_id", "app_id", "run_id", "actor_id", "categories", "expiration_date")


def read(memory: Fields, around: Setting) -> list[Said | None]:
    if not isinstance(memory.get("memory"), str):
        raise InvalidArgumentError("memory: must be a string, as in what mem0's get_all gives.")
    words = spoken(memory.get("role") or memory.get("attributed_to") or "user", memory["memory"])
    expires = memory.time("expiration_date")
    if words is None or (expires and expires.date() < now().date()):
        return [None]
    name, created = memory.name("id"), memory.time("created_at")
    if created and created.tzinfo:
        created = created.astimezone(UTC)
    about = {"mem0_id": name, "created_at": created and created.isoformat()}
    setting = Setting(
        memory.name("user_id") or around.subject,
        memory.name("run_id") or "mem0",
        memory.time("updated_at", "created_at"),  # mem0 rewrites a memory in place, so its words date from then
        memory.metadata(*_KEPT, under={key: value for key, value in about.items() if value}),
    )
    return [Said(words, setting, name or "unnamed")]
