"""What a recall found, in the contract's terms: facts hang on anchors, and their quotes have offsets in bytes."""

from collections.abc import Sequence

from bethink.facts.claims import EDIT, UNNAMED, Claim, key
from bethink.facts.results import Fact, Report
from bethink.indexing.words import term_set
from bethink.recall.packing import Item
from bethink.recall.ranking import Ask
from bethink.recall.reading import Reading
from bethink.recall.results import Passage
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.subjects import to_column
from bethink.turns import log
from bethink.turns.log import Turn

_QUOTED = 512  # characters of a passage
_CONTEXT = 160  # characters on each side of a fact's quote
_OBJECTS = {
    "place": "lives_in born_in comes_from located_in visited",
    "organisation": "works_at member_of studies_at studied_at",
    "person": "knows works_with manages related_to",
    "time": "occurred_on scheduled_for due_on has_birthday",
    "value": "has_name has_role has_age speaks has_contact has_timezone has_status has_marital_status",
}
_TYPES = {predicate: kind for kind, predicates in _OBJECTS.items() for predicate in predicates.split()}
_OF_PEOPLE = {"lives_in", "born_in", "works_at", "has_role", "has_age", "speaks", *_OBJECTS["person"].split()}


def confidence(claim: Claim) -> float:
    """The contract gives 0 to what a person stated. The gate passes the rest or refuses it, with no between."""
    return 0.0 if claim.extractor == EDIT else 1.0


def ref_of(item: Item) -> str:
    if isinstance(item, Passage):
        return ids.of_message(item.turn_id, item.ordinal)
    return item.id if isinstance(item, Fact) else ids.derived(item.summary)


class Telling:
    """Facts must first be `charged` while the reading is open, in the order in which they were found."""

    def __init__(self, reading: Reading | None, ask: Ask) -> None:
        self.anchors: dict[str, shapes.Anchor] = {}
        self._sources = reading.sources if reading else {}
        self._reading, self._ask, self._asked = reading, ask, term_set(ask.question)
        self._told: dict[str, tuple[shapes.RecalledFact, Claim, int]] = {}
        self._reached: dict[str, shapes.RecalledFact] = {}  # by the entity at a first hop's far end

    def charged(self, item: Item) -> str:
        if isinstance(item, Passage):
            return item.text[:_QUOTED]
        if isinstance(item, Report):
            return item.theme + item.summary
        if item.id not in self._told:
            self._told[item.id] = self._fact(item)
        fact = self._told[item.id][0]
        texts = fact["subject"], fact["predicate"], fact["object"], fact["statement"], fact["source_role"]
        return "".join((*texts, fact["evidence"]["quote"], fact["evidence"]["context"], *fact["path"], *fact["via"]))

    def facts(self, caller: Caller, kept: Sequence[Fact]) -> list[shapes.RecalledFact]:
        """Offsets in bytes need the whole message, so they are worked out last, and only for those that are kept."""
        held: dict[int, Turn] = {}
        for owner in {fact.owner for fact in kept}:
            offsets = {self._told[fact.id][1].turn for fact in kept if fact.owner == owner}
            with caller.runtime.database.read() as connection:
                held |= log.by_offset(connection, caller.project, to_column(owner), offsets)
        told = [entry for fact in kept if (entry := self._told[fact.id])[1].turn in held]
        for fact, claim, start in told:
            content, evidence = held[claim.turn].messages[claim.ordinal].content, fact["evidence"]
            evidence["context_start"] = len(content[:start].encode())
            evidence["byte_start"] = evidence["context_start"] + len(content[start : claim.start].encode())
            evidence["byte_end"] = evidence["byte_start"] + len(claim.quote.encode())
            evidence["context_complete"] = evidence["context"] == content.strip()
            fact["co_derived_with"] = [
                other["fact_id"]
                for other, its, _ in told
                if other is not fact and (its.turn, its.ordinal, its.about) == (claim.turn, claim.ordinal, claim.about)
            ]
        return [fact for fact, _, _ in told]

    def report(self, report: Report) -> shapes.RecalledReport:
        source = self._sources[to_column(report.facts[0].owner)]
        numbers = [source.index.numbers[fact.id] for fact in report.facts]
        return {
            "community_id": ids.derived(source.index.epoch, report.theme),
            "report_id": ref_of(report),
            "title": report.theme,
            "summary": report.summary,
            "importance": float(min(10, len(report.facts))),
            "similarity": max(self._similarity(source.places[number]) for number in numbers),
            "level": 0,
            "sources": sorted({source.index.claims[number].turn_id for number in numbers}),
        }

    def passage(self, passage: Passage) -> shapes.RecalledPassage:
        told: shapes.RecalledPassage = {
            "chunk_id": ref_of(passage),
            "source_id": passage.turn_id,
            "ordinal": passage.ordinal,
            "role": passage.role,
            "quote": passage.text[:_QUOTED],
            "similarity": round(passage.similarity, 4),
            "occurred_at": passage.occurred_at,
            "complete": passage.whole and len(passage.text) <= _QUOTED,
        }
        if passage.outdated:
            told["outdated"] = passage.outdated
        return told

    def _fact(self, fact: Fact) -> tuple[shapes.RecalledFact, Claim, int]:
        """Also gives the claim that it quotes, and the character at which the quote's context starts."""
        source = self._sources[to_column(fact.owner)]
        number = source.index.numbers[fact.id]
        claim, place = source.index.claims[number], source.places[number]
        start, context = claim.start, claim.quote
        if place >= 0 and source.ranking.eligible[place]:  # else the words round it may have been forgotten
            entry = source.ranking.corpus.entry(place)
            if entry.text[claim.start - entry.start :].startswith(claim.quote):
                start = max(entry.start, claim.start - _CONTEXT)
                context = entry.text[start - entry.start : claim.stop + _CONTEXT - entry.start]
        told: shapes.RecalledFact = {
            "fact_id": fact.id,
            "subject": fact.subject,
            "predicate": fact.predicate,
            "object": fact.object,
            "statement": fact.statement,
            "confidence": confidence(claim),
            "valid_from": fact.valid_from,
            "valid_until": fact.valid_until,
            "anchored_on": "",
            "source_role": fact.role,
            "hops": 1,
            "path": [],
            "via": [],
            "co_derived_with": [],
            "evidence": {
                "observation_id": claim.turn_id,
                "source_ordinal": claim.ordinal,
                "quote": claim.quote,
                "byte_start": 0,
                "byte_end": 0,
                "context": context,
                "context_start": 0,
                "context_complete": False,
            },
        }
        self._anchor(
            told, {name: ids.of_entity(source.index, name) for name in (claim.about, claim.object)}, claim, place
        )
        return told, claim, start

    def _anchor(self, fact: shapes.RecalledFact, ends: dict[str, str], claim: Claim, place: int) -> None:
        """On an end that the question names, else on the speaker, else through another fact, else by meaning."""
        named = next((name for name in ends if (terms := term_set(name)) and terms <= self._asked), None)
        if not (named or claim.own) and self._ask.hops > 1:
            for near, far in ((claim.about, claim.object), (claim.object, claim.about)):
                if first := self._reached.get(ends[near]):
                    fact["anchored_on"], fact["hops"], fact["via"] = (
                        first["anchored_on"],
                        2,
                        [first["predicate"], claim.predicate],
                    )
                    fact["path"] = [self.anchors[first["anchored_on"]]["name"], near, far]
                    return
        name = named or claim.about
        matched = key(named) if named else UNNAMED if claim.own else f"semantic:{self._similarity(place):.2f}"
        of_subject = "person" if claim.own or claim.predicate in _OF_PEOPLE else "thing"
        kind = of_subject if name == claim.about else _TYPES.get(claim.predicate, "thing")
        fact["anchored_on"] = ends[name]
        self.anchors.setdefault(ends[name], {"entity_id": ends[name], "name": name, "type": kind, "matched": matched})
        self._reached.setdefault(ends[claim.object if name == claim.about else claim.about], fact)

    def _similarity(self, place: int) -> float:
        return round(float(self._reading.ranking.similarity[place]), 4) if self._reading else 0.0
