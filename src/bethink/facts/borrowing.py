"""Claims that hold words from another turn than their own.

A model is shown the turns before, so "She lives in Graz" can give a fact that names her. Such a claim, and whatever
was refused beside it, must go when the turn that had the name is erased.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import delete, select

from bethink.facts.claims import EDIT, PATTERNS, Claim
from bethink.facts.dossier import Dossier
from bethink.facts.forming import EARLIER_TURNS
from bethink.facts.tables import claims, feedback, refusals
from bethink.indexing.words import term_set
from bethink.paging import batches
from bethink.turns import log
from bethink.turns.log import Turn
from bethink.turns.tables import turns


def delete_borrowed(dossier: Dossier, doomed: Sequence[int]) -> Counter[str]:
    """Call it while the doomed turns, which are in order, are still there."""
    connection, owner = dossier.connection, {"project": dossier.project, "subject": dossier.subject}
    offsets, going = connection.scalars(select(turns.c.turn).filter_by(**owner).order_by(turns.c.turn)).all(), {*doomed}
    starts = (bisect(offsets, turn) for turn in doomed)
    following = {later for start in starts for later in offsets[start : start + EARLIER_TURNS]}
    deleted: Counter[str] = Counter()
    for batch in batches(sorted(following - going)):
        held = log.by_offset(connection, **owner, offsets=batch)
        ids = [claim.id for claim in dossier.of_turns(batch) if _borrows(claim, held[claim.turn])]
        for id in ids:
            deleted["claims"] += connection.execute(delete(claims).filter_by(**owner, id=id)).rowcount
            deleted["feedback"] += connection.execute(delete(feedback).filter_by(**owner, fact=id)).rowcount
        refused = delete(refusals).filter_by(**owner).where(refusals.c.turn.in_(batch))
        deleted["refusals"] += connection.execute(refused).rowcount
    return deleted


def _borrows(claim: Claim, turn: Turn) -> bool:
    if claim.extractor in (EDIT, PATTERNS):
        return False
    said = term_set(" ".join(f"{message.name or ''} {message.content}" for message in turn.messages))
    return not term_set(f"{'' if claim.own else claim.about} {claim.object} {claim.detail}") <= said
