"""Claims that hold words from another turn than their own.

A model is shown the turns before, so "She lives in Graz" can give a fact that names her. Such a claim, or a refusal
that quotes those turns, must go when the only turn that had the words is erased.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import delete, select

from bethink.facts.claims import EDIT, PATTERNS
from bethink.facts.dossier import Dossier
from bethink.facts.forming import EARLIER_TURNS
from bethink.facts.tables import claims, feedback, refusals
from bethink.indexing.words import term_set
from bethink.paging import batches
from bethink.turns import log
from bethink.turns.log import Turn
from bethink.turns.tables import turns


def delete_borrowed(dossier: Dossier, doomed: Sequence[int]) -> Counter[str]:
    """Call it while the doomed turns are still there."""
    connection, owner, going = dossier.connection, dossier.place, {*doomed}
    offsets = connection.scalars(select(turns.c.turn).filter_by(**owner).order_by(turns.c.turn)).all()
    starts = (bisect(offsets, turn) for turn in doomed)
    following = {later for start in starts for later in offsets[start : start + EARLIER_TURNS]} - going

    def borrows(text: str, turn: int) -> bool:
        end = bisect(offsets, turn)
        shown = log.by_offset(connection, **owner, offsets=offsets[max(0, end - 1 - EARLIER_TURNS) : end])
        same = [other for other in shown.values() if other.conversation == shown[turn].conversation]
        lost = _terms(other for other in same if other.offset in going)
        return bool(term_set(text) & lost - _terms(other for other in same if other.offset not in going))

    deleted: Counter[str] = Counter()
    for batch in batches(sorted(following)):
        for claim in dossier.of_turns(batch):
            words = f"{'' if claim.own else claim.about} {claim.object} {claim.detail}"
            if claim.extractor not in (EDIT, PATTERNS) and borrows(words, claim.turn):
                deleted["claims"] += connection.execute(delete(claims).filter_by(**owner, id=claim.id)).rowcount
                deleted["feedback"] += connection.execute(delete(feedback).filter_by(**owner, fact=claim.id)).rowcount
        refused = select(refusals.c.turn, refusals.c.refused).filter_by(**owner).where(refusals.c.turn.in_(batch))
        for turn, held in connection.execute(refused).all():
            if borrows(" ".join(f"{refusal['predicate']} {refusal['quote']}" for refusal in held), turn):
                deleted["refusals"] += connection.execute(delete(refusals).filter_by(**owner, turn=turn)).rowcount
    return deleted


def _terms(said: Iterable[Turn]) -> set[int]:
    return term_set(" ".join(f"{message.name or ''} {message.content}" for turn in said for message in turn.messages))
