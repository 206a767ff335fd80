"""What kind of thing a phrase names."""

import re
from collections.abc import Callable

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.lexicon import among
from bethink.facts.patterns.phrases import Phrase
from bethink.facts.patterns.tokens import Tokens

Check = Callable[[Tokens, Phrase], bool]


def anything(tokens: Tokens, phrase: Phrase) -> bool:
    return True


def one_of(words: frozenset[str], endings: tuple[str, ...] = ()) -> Check:
    return lambda tokens, phrase: among(phrase.head, words) or phrase.head.removesuffix("s").endswith(endings)


def capitalised(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name


def name(tokens: Tokens, phrase: Phrase) -> bool:
    """A name, or in a message without capitals what stands as a name would: with no article."""
    if tokens.is_capitalised(phrase.end - 1) or tokens[phrase.start] == "united" or phrase.head in ("uk", "usa"):
        return True
    bare = tokens[phrase.start - 1] not in lexicon.DETERMINERS and phrase.end - phrase.start < 3
    bare = bare and tokens[phrase.start] not in lexicon.ADJECTIVES
    return bare and not tokens.has_capitals and not among(phrase.head, lexicon.NOT_NAMES)


def employer(tokens: Tokens, phrase: Phrase) -> bool:
    if phrase.end - phrase.start == 1 and phrase.head in lexicon.GIVEN_NAMES:
        return False
    is_premises = tokens[phrase.start - 2] in ("at", "for") and tokens[phrase.start - 1] in ("a", "an")
    is_premises = (is_premises and concrete(tokens, phrase)) or phrase.head.endswith(("store", "shop", "house"))
    return name(tokens, phrase) or is_premises or among(phrase.head, lexicon.WORKPLACES)


def place(tokens: Tokens, phrase: Phrase) -> bool:
    """People also move to tools and join websites."""
    return name(tokens, phrase) and tokens[phrase.start] not in lexicon.PLATFORMS and not phrase.head.isdigit()


def belonging(tokens: Tokens, phrase: Phrase) -> bool:
    head = tokens[phrase.end - 2] if phrase.head.isdigit() else phrase.head
    return among(head, lexicon.BELONGINGS) or product(tokens, phrase)


def product(tokens: Tokens, phrase: Phrase) -> bool:
    """A make and a model: "Nikon D750"."""
    named = [at for at in range(phrase.start, phrase.end) if tokens.is_capitalised(at)]
    is_other = among(phrase.head, lexicon.GATHERINGS) or tokens[phrase.start] in lexicon.PLATFORMS - {"iphone", "mac"}
    return len(named) > 1 and named[-1] == phrase.end - 1 and not is_other


def school(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name or phrase.head in ("university", "college", "school")


def role(tokens: Tokens, phrase: Phrase) -> bool:
    named = among(phrase.head, lexicon.ROLES) or phrase.head.endswith(lexicon.ROLE_ENDINGS)
    return named and tokens[phrase.start] not in lexicon.NOT_BY_TRADE


def thing(tokens: Tokens, phrase: Phrase) -> bool:
    """Not "the layout" and its like: something in the conversation, which means nothing later."""
    if tokens[phrase.start].isdigit() or (tokens[phrase.start - 1] == "my" and among(phrase.head, lexicon.KIN)):
        return False
    is_specified = tokens.is_capitalised(phrase.start) or "of" in tokens.words[phrase.start : phrase.end]
    if tokens[phrase.start - 1] != "the" or is_specified:
        return True
    return (tokens[phrase.end] in ("", ".", "!", "and") and tokens.text.islower()) or phrase.head in lexicon.OUTDOORS


def concrete(tokens: Tokens, phrase: Phrase) -> bool:
    """Things are too many to list, so this is whatever is not known for an abstraction, an event or a creature."""
    head = phrase.head.removesuffix("s")
    is_abstract = head.endswith(lexicon.ABSTRACT_ENDINGS) or not head[-1:].isalpha()
    is_other = is_abstract or any(among(phrase.head, words) for words in lexicon.NOT_THINGS)
    return belonging(tokens, phrase) or not (is_other or tokens[phrase.start] in lexicon.PEOPLE - {"baby"})


def acquired(tokens: Tokens, phrase: Phrase) -> bool:
    """One also has a cold and gets a compliment, so something more must show that this is a possession."""
    words = tokens.words[phrase.start : phrase.end]
    is_described = words[0] in lexicon.OF_GOODS or (tokens.is_capitalised(phrase.start) and len(words) > 1)
    is_from_shop = tokens[phrase.end] in ("from", "at") or tokens.ahead(phrase.end, 2) in ("for $ ", "on sale ")
    is_verb = tokens[phrase.start - 1] not in lexicon.DETERMINERS and words[0].endswith(("ed", "en"))
    return not is_verb and concrete(tokens, phrase) and (is_described or is_from_shop or belonging(tokens, phrase))


def work(tokens: Tokens, phrase: Phrase) -> bool:
    """One finishes a novel by reading it too."""
    is_read = tokens[phrase.start - 2] == "finished" and phrase.head in ("novel", "book", "podcast", "story")
    return among(phrase.head, lexicon.WORKS) and not is_read and not phrase.is_name


def routine(tokens: Tokens, phrase: Phrase) -> bool:
    """For a verb that says little without its object, as in "taking walks" and "keeping a diary"."""
    is_idiom = re.match("(?:track|care|sure|up|in|on|out|the|my(?! own)|good) ", tokens.ahead(phrase.start + 1, 2))
    return not (is_idiom or tokens.is_capitalised(phrase.start + 1)) and (
        concrete(tokens, phrase) or gathering(tokens, phrase)
    )


def gathering(tokens: Tokens, phrase: Phrase) -> bool:
    is_evening = phrase.head == "night" and phrase.end - phrase.start > 1
    if re.match("(?:my|our|recent|last) trip (?!to )", tokens.ahead(phrase.end - 2, 3)):
        return False
    return is_evening or among(phrase.head, lexicon.GATHERINGS)


def destination(tokens: Tokens, phrase: Phrase) -> bool:
    is_person = tokens[phrase.start] in lexicon.GIVEN_NAMES and phrase.end - phrase.start == 1
    is_named = phrase.is_name or (tokens.text.islower() and tokens[phrase.start - 1] == "to")
    return is_named and place(tokens, phrase) and not is_person and not tokens[phrase.start].endswith(".")


def plan(tokens: Tokens, phrase: Phrase) -> bool:
    is_passing = tokens[phrase.start] in ("try", "trying", "use", "using", "check", "ask", "add", "stick", "looking")
    return gathering(tokens, phrase) or not is_passing


def pursuit(tokens: Tokens, phrase: Phrase) -> bool:
    """An activity that is worth remembering, as "take a look" and "try the soup" are not."""
    words = tokens.words[phrase.start : phrase.end]
    is_at_hand = "the" in words[1:3] and words[0] != "playing" and not tokens.is_capitalised(phrase.end - 1)
    return not (lexicon.is_form_of(words[0], lexicon.PASSING_VERBS) or is_at_hand)
