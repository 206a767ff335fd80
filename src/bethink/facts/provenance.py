"""Where a fact came from, and how it has changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bethink.errors import NotAStoreError, NotFoundError
from bethink.facts import timeline
from bethink.facts.claims import Claim, key
from bethink.facts.index import FactIndex
from bethink.facts.results import Citation, Entity, Evidence, Fact, Version, to_fact
from bethink.facts.timeline import Spell
from bethink.turns import log

CONTEXT = 160  # characters on each side of a quote
_EVIDENCE = 100


def holder(indexes: Iterable[FactIndex], id: str) -> tuple[FactIndex, int]:
    """The index that has the claim with this id, and the claim's number."""
    for index in indexes:
        number = index.numbers.get(id)
        if number is not None and index.claims[number].closure != "removed" and not index.claims[number].ends:
            return index, number
    raise NotFoundError("id: this subject has no such fact.")


def history(index: FactIndex, number: int, limit: int) -> list[tuple[Version, Spell]]:
    """The fact's versions, newest first, found by asking the timeline what was believed at each change."""
    with index.lock:
        claim, beside = index.claims[number], index.beside(number)
    value = key(claim.object)
    bearing = [other for other in beside if other.ends or other.replaces or other.detail or key(other.object) == value]
    changes = defaultdict(list)
    for other in bearing:
        for at in filter(None, (other.known_from, other.known_until, *other.pins)):
            changes[at].append(other)
    versions: list[tuple[Version, Spell]] = []
    until, spell = None, None
    for at in sorted((at for at in changes if at >= claim.known_from), reverse=True):
        if not (spell and until and all(_comes_after(other, spell) for other in changes[until])):
            spell = next((spell for spell in timeline.spells(bearing, at) if claim in spell.claims), None)
        if spell:
            fact = to_fact(spell, index.subject, at)
            if versions and versions[-1][0].fact.version == fact.version:
                versions[-1] = replace(versions[-1][0], known_from=at), spell
            elif len(versions) == limit:
                break
            elif not versions and claim.closure and claim.closure != "removed":
                versions.append((Version(replace(fact, status=claim.closure), at, until), spell))
            else:
                versions.append((Version(fact, at, until), spell))
        until = at
    return versions


def latest(index: FactIndex, number: int) -> tuple[Fact, Spell]:
    """The fact as it stands, or as it last stood."""
    with index.lock:
        if spell := index.spell(number):
            return to_fact(spell, index.subject), spell
    version, spell = history(index, number, 1)[0]
    return version.fact, spell


def cite(connection: Connection, project: str, index: FactIndex, number: int) -> Citation:
    fact, spell = latest(index, number)
    ending = [spell.ended_by] if spell.ended_by and spell.ended_by.quote else []
    cited = [*spell.evidence[:_EVIDENCE], *ending]
    held = sources(connection, project, index, cited)
    found = [evidence(claim, held[claim.turn]) for claim in cited]
    ended_by = found.pop() if ending else None
    return Citation(fact, tuple(found), ended_by)


def sources(connection: Connection, project: str, index: FactIndex, claims: Sequence[Claim]) -> dict[int, log.Turn]:
    held = log.by_offset(connection, project, index.subject, offsets := {claim.turn for claim in claims})
    if len(held) < len(offsets):
        raise NotFoundError("id: this fact has just been erased.")
    return held


def entities(spells: Iterable[Spell]) -> list[Entity]:
    named: defaultdict[str, list[tuple[str, Claim, Spell]]] = defaultdict(list)
    for spell in spells:
        for claim in spell.claims:
            for name in (claim.about, claim.object):
                named[key(name)].append((name, claim, spell))
    return [_entity(sorted(named[name], key=lambda mention: mention[1].said_at)) for name in sorted(named)]


def _comes_after(claim: Claim, spell: Spell) -> bool:
    """Whether a claim is too late to have had any effect on a spell."""
    return spell.ended_by is not None and (claim.since or claim.said_at) > spell.ended_by.said_at


def _entity(mentions: Sequence[tuple[str, Claim, Spell]]) -> Entity:
    names, claims, spells = zip(*mentions, strict=True)
    return Entity(names[0], tuple(dict.fromkeys(names)), len(set(spells)), claims[0].said_at)


def evidence(claim: Claim, turn: log.Turn) -> Evidence:
    content = turn.messages[claim.ordinal].content
    if content[claim.start : claim.stop] != claim.quote:
        raise NotAStoreError("A fact's quote is not in its message, so the store is damaged. Restore it from a backup.")
    context = content[max(0, claim.start - CONTEXT) : claim.stop + CONTEXT]
    place = turn.id, claim.ordinal, claim.start, claim.stop
    return Evidence(claim.quote, context, *place, claim.role, turn.occurred_at, claim.extractor)
