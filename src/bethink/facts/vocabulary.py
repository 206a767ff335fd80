"""The kinds of thing that a fact can say."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from bethink.errors import InvalidArgumentError

Cardinality = Literal["one", "usually_one", "usually_many", "many"]


@dataclass(frozen=True, slots=True)
class Predicate:
    """A relation between a subject and an object. Pass your own to `Memory(predicates=)`.

    Attributes:
        name: Lower-case words joined by underscores.
        phrase: What stands between the two in a statement, such as "lives in".
        description: What a model extractor is told of it.
        cardinality: With `one`, a new value ends the old; with `many`, values accumulate. The `usually_` kinds
            give way to what was said: "I also work at...", "I'm a manager now".
        theme: The report that it belongs to.
        event: Whether it tells of something that happened, and so may be said in the past tense.
        standing: Whether a person's fact of this kind rides along with every recall.
        asked_as: Other words that questions use for it, such as "job employer".
    """

    name: str
    phrase: str
    description: str = ""
    cardinality: Cardinality = "many"
    theme: str = "other"
    event: bool = False
    standing: bool = False
    asked_as: str = ""


Vocabulary = Mapping[str, Predicate]

_BY_THEME: dict[str, list[tuple[str, str, Cardinality, str]]] = {
    "identity": [
        ("has_name", "is called", "one", "the name that someone goes by"),
        ("has_age", "is aged", "one", "age in years"),
        ("has_birthday", "has a birthday on", "one", "day or date of birth"),
        ("born_in", "was born in", "one", "place of birth"),
        ("comes_from", "comes from", "one", "where someone is from, or grew up"),
        ("lives_in", "lives in", "one", "the town, region or country of someone's home"),
        ("speaks", "speaks", "many", "a language"),
        ("has_contact", "can be reached at", "many", "an email address, phone number or handle"),
        ("has_timezone", "is in the time zone", "one", "a time zone"),
    ],
    "work": [
        ("has_role", "works as", "usually_many", "a profession, job title or occupation, such as student"),
        ("works_at", "works at", "usually_one", "an employer or workplace"),
        ("works_with", "works with", "many", "a colleague"),
        ("manages", "manages", "many", "a person or team"),
        ("responsible_for", "is responsible for", "many", "a duty or area of work"),
        ("has_access_to", "has access to", "many", "a system or resource"),
        ("created", "created", "many", "something made, written or founded"),
        ("contributed_to", "contributed to", "many", "something helped with or donated to"),
    ],
    "family": [
        ("related_to", "has family or a partner:", "many", "a relative or partner"),
        ("knows", "knows", "many", "a friend or acquaintance"),
        ("has_pet", "has a pet:", "many", "an animal that someone keeps"),
        ("has_marital_status", "is", "one", "single, married, engaged, divorced or widowed"),
    ],
    "health": [
        ("allergic_to", "is allergic to", "many", "an allergy or intolerance"),
        ("has_diet", "has the diet:", "usually_many", "vegan, halal, gluten-free and the like"),
        ("has_condition", "has the condition:", "many", "a lasting illness, injury or disability"),
        ("takes_medication", "takes", "many", "a medicine"),
    ],
    "tastes": [
        ("prefers", "likes", "many", "something liked, loved, preferred or a favourite"),
        ("dislikes", "dislikes", "many", "something disliked or hated"),
        ("interested_in", "is interested in", "many", "a topic that has someone's attention"),
    ],
    "activities": [
        ("practises", "regularly does:", "many", "a hobby, sport, instrument or habit"),
        ("member_of", "is a member of", "many", "a club, team or organisation"),
        ("participated_in", "took part in", "many", "an event, course or activity that someone attended"),
        ("visited", "visited", "many", "a place that someone went to"),
    ],
    "learning": [
        ("knows_about", "is skilled in", "many", "a skill or expertise"),
        ("learning", "is learning", "many", "a subject or skill under study"),
        ("studies_at", "studies at", "usually_one", "a school or university attended now"),
        ("studied_at", "studied at", "many", "a school or university attended before"),
    ],
    "belongings": [
        ("owns", "owns", "many", "a thing that someone has or bought"),
        ("uses", "uses", "many", "a tool, product or service"),
    ],
    "plans": [
        ("intends_to", "intends:", "many", "a plan or goal that is decided, not merely considered"),
        ("committed_to", "has committed to", "many", "a promise or obligation"),
        ("blocked_by", "is blocked by", "many", "an obstacle"),
        ("scheduled_for", "is scheduled for", "one", "the time of a coming event, which is the subject"),
        ("due_on", "is due on", "one", "the deadline of a task, which is the subject"),
        ("occurred_on", "took place on", "one", "the time of a past event, which is the subject"),
    ],
    "other": [
        ("noted", "asked to have remembered:", "many", "something to remember that nothing else here holds"),
        ("part_of", "is part of", "many", "a larger whole"),
        ("instance_of", "is a", "one", "the kind of thing that it is"),
        ("located_in", "is located in", "one", "where a thing is"),
        ("depends_on", "depends on", "many", "something that it needs to work"),
        ("same_as", "is the same as", "many", "another name for the same thing"),
        ("has_status", "has the status:", "one", "a current state, such as retired or cancelled"),
        ("requires", "requires", "many", "a requirement"),
        ("prohibits", "prohibits", "many", "something that is not allowed"),
    ],
}
_EVENTS = ("born_in", "created", "contributed_to", "participated_in", "occurred_on", "visited", "studied_at")
_STANDING = ("has_name", "allergic_to", "has_diet")
_ASKED_AS = {
    "has_name": "name",
    "has_age": "old",
    "has_birthday": "born",
    "born_in": "birthplace hometown",
    "comes_from": "hometown origin grew",
    "lives_in": "home city town country based address",
    "speaks": "language",
    "has_contact": "contact email address phone number",
    "has_role": "job profession occupation career",
    "works_at": "job employer company",
    "works_with": "colleague coworker",
    "related_to": "relative",
    "knows": "friend",
    "has_pet": "animal name",
    "has_marital_status": "married relationship",
    "allergic_to": "allergy intolerance avoid",
    "has_diet": "dietary eat food",
    "has_condition": "health medical illness",
    "takes_medication": "medication medicine",
    "prefers": "favourite favorite love enjoy prefer",
    "dislikes": "hate",
    "practises": "hobby sport play",
    "visited": "trip travel",
    "learning": "study",
    "studies_at": "school university college",
    "studied_at": "school university college degree",
    "owns": "buy",
    "intends_to": "plan goal",
}

BUILT_IN: Vocabulary = {
    name: Predicate(
        name, phrase, description, cardinality, theme, name in _EVENTS, name in _STANDING, _ASKED_AS.get(name, "")
    )
    for theme, rows in _BY_THEME.items()
    for name, phrase, cardinality, description in rows
}


def predicate_of(vocabulary: Vocabulary, name: str) -> Predicate:
    """A stored fact stays readable when the store is opened without the predicate that made it."""
    return vocabulary.get(name) or Predicate(name, name.replace("_", " "))


def extended(own: Iterable[Predicate]) -> Vocabulary:
    """The built-in predicates and an application's own."""
    vocabulary = dict(BUILT_IN)
    for predicate in own:
        if not re.fullmatch(r"[a-z][a-z_]{0,62}[a-z]", predicate.name):
            raise InvalidArgumentError("predicates: a name must be lower-case words joined by underscores")
        if predicate.cardinality not in get_args(Cardinality):
            raise InvalidArgumentError(f"predicates: cardinality must be one of {', '.join(get_args(Cardinality))}")
        if predicate.name in vocabulary:
            raise InvalidArgumentError(f"predicates: {predicate.name} is already in the vocabulary")
        vocabulary[predicate.name] = predicate
    return vocabulary
