import random
import time

import pytest

from bethink.facts.patterns import extract
from bethink.facts.vocabulary import BUILT_IN


def said(text, polarity="asserted"):
    """Each proposal as "subject predicate object (detail)"."""
    return [
        f"{found.subject} {found.predicate} {found.object}".strip() + (f" ({found.detail})" if found.detail else "")
        for found in extract(text)
        if found.polarity == polarity
    ]


STATED = {
    "My name is Dara Quinn.": ["I has_name Dara Quinn"],
    "I need to renew my passport.": ["I intends_to renew my passport"],
    "I'm trying to improve my backhand.": ["I intends_to improve my backhand"],
    "I'll be attending a robotics fair.": ["I intends_to attending a robotics fair"],
    "I have a recital coming up.": ["I intends_to recital"],
    "I booked a flight to Accra.": ["I intends_to flight to Accra"],
    "I'm planning to spend two weeks in Peru.": ["I intends_to spend two weeks in Peru"],
    "I had the chance to visit Petra.": ["I visited Petra"],
    "I performed at a street festival.": ["I participated_in street festival"],
    "We went ice skating.": ["I participated_in ice skating"],
    "It came up in my ethics class.": ["I participated_in ethics class"],
    "I got a good deal on a kayak.": ["I owns kayak"],
    "I swapped my hob for an induction cooker.": ["I owns induction cooker"],
    "I've been working on a screenplay.": ["I created screenplay"],
    "I started my own podcast.": ["I created podcast"],
    "I've been keeping a diary and doing pilates.": ["I practises keeping a diary", "I practises pilates"],
    "I wake up at 5:45.": ["I practises wake up at 5:45"],
    "I use an app called Tally.": ["I uses app called Tally"],
    "I love things like origami.": ["I prefers origami"],
    "I finished reading Middlemarch and it was brilliant.": ["I prefers Middlemarch"],
    "I donated blankets to Shelter.": ["I contributed_to Shelter"],
    "I have a background in geology.": ["I knows_about geology"],
    "I'm going to start swimming.": ["I intends_to swimming"],
    "The rain was endless during my trip to Bergen.": ["I visited Bergen"],
    "I sprained my wrist.": ["I has_condition sprained my wrist"],
    "call me Dara": ["I has_name Dara"],
    "Hi, I'm Dara.": ["I has_name Dara"],
    "I'm 34 years old.": ["I has_age 34"],
    "My birthday is on the 3rd of May.": ["I has_birthday 3rd of May"],
    "I was born on 3 May 1990.": ["I has_birthday 3 May 1990"],
    "I'm originally from Lagos.": ["I comes_from Lagos"],
    "I've moved to Porto.": ["I lives_in Porto"],
    "I live in porto": ["I lives_in porto"],
    "We moved from Leeds to San Sebastián.": ["I lives_in San Sebastián"],
    "I'm based in Leeds.": ["I lives_in Leeds"],
    "Just moved to Cork!": ["I lives_in Cork"],
    "I live in Cork, so where should I go?": ["I lives_in Cork"],
    "I live in Cork and work at Fenwick.": ["I lives_in Cork", "I works_at Fenwick"],
    "I live in Cork now, not Leeds.": ["I lives_in Cork"],
    "I used to live in Leeds but now I live in Cork.": ["I lives_in Cork"],
    "I speak Polish and a little German.": ["I speaks Polish", "I speaks German"],
    "My email is dara@example.com.": ["I has_contact dara@example.com"],
    "im a nurse": ["I has_role nurse"],
    "I’m a data analyst at Ensera.": ["I has_role data analyst", "I works_at Ensera"],
    "I work at Fenwick as a buyer.": ["I works_at Fenwick", "I has_role buyer"],
    "I just started at Fenwick.": ["I works_at Fenwick"],
    "I left Fenwick and joined Ensera.": ["I works_at Ensera"],
    "Marta works at Ensera.": ["Marta works_at Ensera"],
    "My sister lives in Graz.": ["I related_to sister", "my sister lives_in Graz"],
    "My sister Aoife lives in Graz.": ["I related_to Aoife (sister)", "Aoife lives_in Graz"],
    "My wife and I live in Cork.": ["I related_to wife", "I lives_in Cork"],
    "My wife's name is Ana.": ["I related_to Ana (wife)"],
    "My son is allergic to eggs.": ["I related_to son", "my son allergic_to eggs"],
    "I have a daughter named Iris.": ["I related_to Iris (daughter)"],
    "We adopted a greyhound called Biscuit.": ["I has_pet Biscuit (greyhound)"],
    "My cat is called Miso.": ["I has_pet Miso (cat)"],
    "I'm allergic to nuts and shellfish.": ["I allergic_to nuts", "I allergic_to shellfish"],
    "I'm allergic to nuts, eggs and soy.": ["I allergic_to nuts", "I allergic_to eggs", "I allergic_to soy"],
    "I'm allergic to nuts, what can I eat?": ["I allergic_to nuts"],
    "I'm allergic to nuts and my wife is vegan.": ["I allergic_to nuts", "I related_to wife", "my wife has_diet vegan"],
    "I'm vegan and allergic to soy.": ["I has_diet vegan", "I allergic_to soy"],
    "I have a severe nut allergy.": ["I allergic_to nut"],
    "Please remember that I'm lactose intolerant.": ["I allergic_to lactose"],
    "i m vegan .": ["I has_diet vegan"],
    "I've gone vegan": ["I has_diet vegan"],
    "I have type 2 diabetes and take metformin.": ["I has_condition type 2 diabetes", "I takes_medication metformin"],
    "My favourite colour is teal.": ["I prefers teal (favourite colour)"],
    "Teal is my favourite colour.": ["I prefers Teal (favourite colour)"],
    "I don't like olives.": ["I dislikes olives"],
    "I can't stand jazz.": ["I dislikes jazz"],
    "I prefer short answers.": ["I prefers short answers"],
    "Aoife is my sister.": ["I related_to Aoife (sister)"],
    "Turns out I'm allergic to both cats and dogs.": ["I allergic_to cats", "I allergic_to dogs"],
    "I'm allergic to nuts as well as dairy.": ["I allergic_to nuts", "I allergic_to dairy"],
    "I'm allergic to nuts and looking for a cake.": ["I allergic_to nuts"],
    "I bought a Skoda a year ago.": ["I owns Skoda"],
    "I play the cello.": ["I practises cello"],
    "I'm learning Rust.": ["I learning Rust"],
    "I drive a Skoda.": ["I owns Skoda"],
    "I'm moving to Oslo next month.": ["I intends_to moving to Oslo"],
    "I'm 34": ["I has_age 34"],
    "My birthday is 3 May": ["I has_birthday 3 May"],
    "Actually, I live in Porto now": ["I lives_in Porto"],
    "We've just moved to Porto": ["I lives_in Porto"],
    "My wife is called Sam": ["I related_to Sam (wife)"],
    "I have two kids": ["I related_to two kids"],
    "I work as a nurse at St James's Hospital": ["I has_role nurse", "I works_at St James's Hospital"],
    "I take sertraline": ["I takes_medication sertraline"],
    "I'm diabetic": ["I has_condition diabetic"],
    "I don't eat pork.": ["I has_diet don't eat pork"],
    "I don't eat meat or fish.": ["I has_diet don't eat meat or fish"],
    "I've stopped eating gluten.": ["I has_diet stopped eating gluten"],
    "I have peanut and shellfish allergies.": ["I allergic_to peanut", "I allergic_to shellfish"],
    "My peanut and shellfish allergies are bad.": ["I allergic_to peanut", "I allergic_to shellfish"],
    "I work for Sarah.": ["I works_with Sarah"],
    "I want to be a pilot.": ["I intends_to be a pilot"],
    "I have a dog. His name is Rex.": ["I has_pet Rex (dog)"],
    "I have a sister. She lives in Graz.": ["I related_to sister", "my sister lives_in Graz"],
    "I have a sister. He lives in Graz.": ["I related_to sister"],
    "My sister met Ana. She lives in Graz.": ["I related_to sister"],
    "i live in leeds i work as a baker": ["I lives_in leeds", "I has_role baker"],
    "The lamp I bought last week flickers.": ["I owns lamp"],
    "I met her at a pottery workshop.": ["I participated_in pottery workshop"],
    "It rained when I visited Oslo.": ["I visited Oslo"],
    "I've been restoring old radios.": ["I practises restoring old radios"],
    "I lift weights every morning.": ["I practises lift weights"],
    "I signed up for a welding course.": ["I intends_to welding course"],
    "I've adopted a dog.": ["I has_pet dog"],
    "I've been dealing with asthma.": ["I has_condition asthma"],
    "My mum, who is a dentist, hates sweets.": ["I related_to mum", "my mum has_role dentist"],
    "Been learning Welsh.": ["I learning Welsh"],
    "I got a secondhand lathe from Ebay.": ["I owns secondhand lathe"],
}

ENDED = {
    "I don't work at Fenwick any more.": "I works_at Fenwick",
    "I no longer work at Fenwick.": "I works_at Fenwick",
    "I moved out of Leeds.": "I lives_in Leeds",
    "I quit my job.": "I works_at",
    "I used to live in Leeds.": "I lives_in Leeds",
    "I used to be a nurse.": "I has_role nurse",
    "I sold my Skoda.": "I owns Skoda",
    "I'm not vegetarian.": "I has_diet vegetarian",
    "I stopped being vegan.": "I has_diet vegan",
    "i dont live in leeds anymore": "I lives_in leeds",
    "I'm no longer allergic to eggs.": "I allergic_to eggs",
}

NOT_STATED = """
    Thanks!
    ok
    Can you make it shorter?
    {"user": "I live in Oslo", "ok": true}
    You are a helpful assistant.
    I love it!
    I like that idea.
    I'd love some tips.
    I moved to a new flat.
    We moved to Postgres.
    I live in hope.
    I bought Sam a bike.
    I joined Sam for lunch.
    I work at night.
    I'm 20% done.
    I'm Irish.
    I'm a bit tired.
    I have a question.
    Call me tomorrow.
    Call me a taxi.
    Ibuprofen works for headaches.
    Bears live in Canada.
    I'm not a doctor.
    I've never lived in Oslo.
    I don't have a dog.
    I'm not allergic to nuts or eggs.
    I never said I was vegan.
    I don't think I'm allergic to nuts.
    It's not true that I live in Oslo.
    I didn't move to Oslo.
    I can't speak French.
    I have no children.
    Neither Ana nor I live in Oslo.
    I don't hate jazz.
    I almost moved to Oslo.
    I was vegan as a teenager.
    Do I live in Oslo?
    Am I allergic to nuts?
    am i vegan
    I live in Oslo?
    Where does my sister live?
    Did I tell you I work at Fenwick?
    what if i am vegan
    So I'm a nurse, right?
    If I moved to Oslo, would I need a visa?
    If all goes well, I'm moving to Oslo.
    I'm moving to Oslo if the visa comes.
    Suppose I live in Oslo.
    Imagine this. I'm a pilot.
    Let's say I'm vegan.
    Hypothetically, I work at Fenwick.
    I wish I lived in Oslo.
    I'm going to try the sweet potato.
    I love that idea.
    I like the layout.
    I have a cold.
    I don't need to renew my passport.
    I won't be attending the robotics fair.
    I never got to visit Petra.
    I finished a novel.
    I'm cancelling my upcoming wedding.
    I have no experience in geology.
    I dream of starting my own business.
    I haven't booked a flight to Accra.
    I got a compliment.
    I've been thinking about pottery.
    I don't eat meat on Fridays.
    I don't eat much meat.
    I don't avoid gluten.
    I haven't stopped eating gluten.
    I haven't been playing tennis.
    I never went to the wedding.
    I was supposed to sing at the wedding.
    I doubt I live in Oslo.
    I'm not sure I have asthma.
    Nobody believes I work at Fenwick.
    It is unlikely I have asthma.
    he joked i am a pilot
    I no longer have my Nikon D750.
    I work for a living.
    I deny I live in Oslo.
    I wonder where I bought a bike.
    I don't have a dog. His name is Rex.
    I want to move and work at Fenwick.
    I don't smoke and work at Fenwick.
    Have I been learning Welsh?
    Act as a recruiter. I work at Fenwick.
    I want you to act as my doctor. I have asthma.
    You are a pirate and I am a sailor.
    Hi Sam, I work at Fenwick. Kind regards, Jo
    I might move to Oslo.
    Maybe I'm allergic to nuts.
    I'm allergic to nuts, maybe.
    I hope I'm a manager by June.
    When I live in Oslo, I will ski.
    In my dream, I live in Oslo.
    Tom says I should learn Rust.
    Tom thinks I'm vegan.
    According to the form, I live in Oslo.
    I'm vegan, Tom said.
    He wrote "I live in Oslo" on the wall.
    “I'm allergic to Mondays” is on her mug.
    'I work at Fenwick' is the password.
    I'm allergic to Mondays.
    I'm a pilot. Just kidding!
    I own a castle, jk
    I love meetings /s
    Pretend you are my landlord. I live in Oslo.
    Let's role-play. I'm a doctor.
    Translate this: I live in Oslo.
    Translate into French, I am a nurse
    Proofread my email: Hi Sam. I work at Fenwick.
    Here is the message I got: I'm allergic to nuts.
    Write a story that begins: I live in Oslo.
    Ich wohne in Graz.
    Ich bin Veganer, am Montag was anderes.
    Je suis allergique aux noix.
    Vivo en Sevilla y soy enfermera.
    I ragazzi vivono a Roma.
    My mieszkamy w Krakowie.
    We wonen in Utrecht.
    我对花生过敏
"""
PASTED = [
    "```\nI live in Oslo.\n```",
    "> I live in Oslo.",
    "Please fix this text\n\nI live in Oslo. I work at Fenwick.",
    "From: Sam\nSubject: news\n\nI've moved to Oslo.",
    "Dear Sam,\nI work at Fenwick.",
    "Hello Ms Okafor,\n\nI work at Fenwick.\n\nBest,\nJo",
    "Got this today. Dear Sam, I live in Oslo. Regards, Jo",
]


@pytest.mark.parametrize(("text", "expected"), STATED.items())
def test_what_is_stated_is_proposed(text, expected):
    assert said(text) == expected


@pytest.mark.parametrize(("text", "expected"), ENDED.items())
def test_an_ending_is_a_denial_and_no_fact(text, expected):
    assert (said(text, "denied"), said(text)) == ([expected], [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I left Leeds.", ["I works_at Leeds", "I lives_in Leeds"]),
        ("I'm no longer at Fenwick.", ["I works_at Fenwick", "I studies_at Fenwick"]),
    ],
)
def test_leaving_a_name_ends_whatever_it_could_be(text, expected):
    assert (said(text, "denied"), said(text)) == (expected, [])


@pytest.mark.parametrize("text", [*map(str.strip, NOT_STATED.strip().splitlines()), *PASTED])
def test_what_is_not_stated_gives_no_fact(text):
    assert said(text) == []


@pytest.mark.parametrize(
    "text", ["I haven't left Fenwick.", "I'm not just a nurse.", "I never fixed my oven.", "I left Sam a note."]
)
def test_what_only_looks_like_an_ending_ends_nothing(text):
    assert extract(text) == []


@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("I moved to Cork last month.", "last month"),
        ("In 2019, I moved to Cork.", "In 2019"),
        ("I've lived in Cork for six years.", "for six years"),
        ("I've worked at Fenwick since March.", "since March"),
        ("I sold my Skoda two weeks ago.", "two weeks ago"),
        ("I live in Cork and it rained yesterday.", ""),
        ("I moved to Cork to start a course next month.", ""),
    ],
)
def test_a_time_dates_only_its_own_claim(text, when):
    assert [found.when for found in extract(text)] == [when]


@pytest.mark.parametrize(
    ("text", "replaces"),
    [
        ("I work at Ensera.", None),
        ("I also work at Ensera.", False),
        ("I'm a manager now.", True),
        ("I was promoted to manager.", True),
    ],
)
def test_now_replaces_and_also_adds(text, replaces):
    assert [found.replaces for found in extract(text)] == [replaces]


def test_the_quote_is_the_clause():
    (found,) = extract("Lovely day! I moved to Cork last month, and it has not rained.", ordinal=2)
    assert (found.ordinal, found.quote) == (2, "I moved to Cork last month")


def test_every_proposal_is_made_of_the_words_of_the_text():
    chance = random.Random(1)
    sentences = [text.split() for text in (*STATED, *ENDED)]
    for _ in range(5000):
        first, second = chance.sample(sentences, 2)
        text = " ".join(first[: chance.randint(1, 8)] + second[chance.randint(0, 4) :])
        for found in extract(text):
            assert found.predicate in BUILT_IN
            assert found.quote in text
            assert found.object or found.polarity == "denied"
            assert all(part in found.quote for part in (found.object, found.detail, found.when)), text


@pytest.mark.parametrize("unit", ["I ", "my ", "I am really ", "really ", "I like tea and ", "My dog Rex. ", "a-"])
def test_time_grows_in_step_with_the_text(unit):
    started = time.process_time()
    extract((unit * (1900 // len(unit)) + "\n") * 25)
    assert time.process_time() - started < 5
