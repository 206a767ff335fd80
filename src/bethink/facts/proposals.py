"""What an extractor says that it found. It only proposes: the gate decides."""

from dataclasses import dataclass
from typing import Literal

SPEAKER = "I"

Polarity = Literal["asserted", "denied", "uncertain", "hypothetical", "reported"]
Tense = Literal["present", "past", "future"]


@dataclass(frozen=True, slots=True)
class Proposal:
    """One claim in one message.

    Attributes:
        ordinal: Which message of the turn it is in.
        subject: "I" for whoever spoke, or words from the text such as "my sister" or "Aoife".
        predicate: A name from the vocabulary.
        object: Words from the text. A denial may leave it empty to end every value: "I quit my job".
        quote: The words that say it, exactly as in the message.
        polarity: `denied` is "not" or "no longer". It makes no fact, and ends one that stands.
        tense: Of the state. "I moved to Cork" is a present `lives_in`. Only events may be `past`.
        detail: What the object is to the subject: "sister", "dog", "favourite colour".
        when: The words in the message, if any, that say when it began, ended or happened: "last month".
        replaces: True for "now" or "instead", False for "also". It matters for the `usually_` predicates.
    """

    ordinal: int
    subject: str
    predicate: str
    object: str
    quote: str
    polarity: Polarity = "asserted"
    tense: Tense = "present"
    detail: str = ""
    when: str = ""
    replaces: bool | None = None
