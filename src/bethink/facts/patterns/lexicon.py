"""The classes of English word that the rules need, since there is no tagger."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


KIN = _set("""mother mom mum mommy mama father dad daddy papa parents sister brother sibling twin son daughter child kid
    baby toddler wife husband spouse partner girlfriend boyfriend fiance fiancee fiancé fiancée aunt auntie uncle cousin
    niece nephew grandmother grandma granny nana grandfather grandpa grandad grandparents grandson granddaughter
    grandchild grandchildren grandkid children boy girl stepmother stepfather stepmom stepdad stepson stepdaughter
    stepsister stepbrother mother-in-law father-in-law sister-in-law brother-in-law ex-wife ex-husband kiddo hubby
    stepchild stepchildren stepkid granddad godson goddaughter""")
FRIENDS = _set("""friend buddy roommate flatmate housemate neighbour neighbor classmate instructor teacher tutor coach
    trainer doctor dentist therapist landlord mentor""")
COLLEAGUES = _set("colleague coworker co-worker boss manager supervisor teammate")
ANIMALS = _set("""pet dog puppy pup cat kitten kitty rabbit bunny hamster gerbil pig ferret rat parrot parakeet budgie
    cockatiel canary bird fish goldfish betta turtle tortoise snake lizard gecko iguana horse pony chicken hen goat
    greyhound whippet labrador lab retriever poodle beagle terrier spaniel collie husky pug bulldog corgi dachshund
    chihuahua shepherd pitbull rottweiler dalmatian tabby siamese monkey cow sheep duck pomeranian""")
OF_COMPANIONS = _set("""little big older younger elder eldest oldest youngest best close good old new teenage golden pet
    black white brown grey ginger rescue border german""")
COMMON_OPENERS = _set("nobody everybody somebody maybe perhaps probably apparently hopefully let god")
ROLES = _set("""nurse doctor surgeon physician vet veterinarian midwife paramedic medic teacher professor lecturer tutor
    student undergraduate freshman sophomore researcher engineer developer programmer architect designer manager
    director analyst consultant accountant auditor lawyer attorney solicitor barrister paralegal judge chef cook baker
    butcher barista bartender waiter waitress cashier clerk secretary assistant administrator officer firefighter
    soldier pilot driver mechanic plumber carpenter builder welder painter farmer gardener writer author editor poet
    translator photographer actor actress singer dancer producer coach trainer instructor counselor counsellor worker
    agent realtor broker banker trader salesman saleswoman salesperson representative executive founder ceo cto cfo
    owner entrepreneur freelancer contractor intern apprentice librarian janitor cleaner hairdresser barber nanny pastor
    priest coordinator supervisor lead principal attendant guard marketer recruiter blogger illustrator artist dentist
    scientist pharmacist journalist receptionist stylist florist chemist physicist economist specialist dietitian
    operator inspector planner tailor homemaker mailman policeman fisherman president dj maid housekeeper teller guide
    dealer detective player athlete walker sitter carer caregiver keeper ranger sailor veteran server host hostess rep
    tester maker jeweller surveyor actuary scholar postdoc comedian historian stewardess landscaper roofer trucker
    courier dispatcher interpreter curator chauffeur lifeguard copywriter filmmaker songwriter sculptor guitarist
    pianist drummer machinist cop optometrist hygienist strategist advisor adviser investor babysitter tech buyer
    custodian""")
ROLE_ENDINGS = ("ologist", "therapist", "ician", "iatrist")
DIETS = _set("""vegan vegetarian pescatarian pescetarian flexitarian halal kosher keto ketogenic paleo gluten-free
    dairy-free plant-based low-carb low-sodium low-fat teetotal""")
CONDITIONS = _set("""diabetes diabetic asthma asthmatic epilepsy epileptic arthritis adhd autism autistic dyslexia
    dyslexic anxiety depression insomnia migraine eczema psoriasis hypertension cancer coeliac celiac ibs ptsd ocd
    disease disorder syndrome deaf blind colourblind colorblind anaemia anemia anaemic anemic apnea apnoea pregnant
    hypothyroidism fibromyalgia endometriosis bipolar fasciitis tinnitus cholesterol""")
MEDICINES = _set("""insulin metformin aspirin ibuprofen warfarin levothyroxine lithium prozac zoloft lexapro adderall
    ritalin sertraline fluoxetine melatonin antidepressant antihistamine antibiotic statin medication inhaler""")
MEDICINE_ENDINGS = ("statin", "pril", "olol", "sartan", "prazole", "cillin", "azepam", "alopram", "dipine")
LANGUAGES = _set("""english french german spanish italian portuguese dutch swedish norwegian danish finnish polish czech
    russian ukrainian greek turkish arabic hebrew persian farsi hindi urdu bengali punjabi tamil chinese mandarin
    cantonese japanese korean thai vietnamese indonesian tagalog swahili irish welsh romanian hungarian catalan""")
PASTIMES = _set("""yoga pilates meditation karate judo taekwondo boxing ballet crossfit pottery woodworking gymnastics
    running jogging swimming cycling hiking climbing fishing hunting camping skiing surfing sailing dancing knitting
    sewing painting drawing baking gardening bowling birding journaling photography run jog swim cycle hike knit sew
    paint draw bake meditate surf ski dance sing volunteer crochet hunt biking kayaking rowing skating skateboarding
    snowboarding weightlifting kickboxing birdwatching cooking reading writing volunteering quilting calligraphy archery
    fencing diving gaming singing zumba tennis golf climb skate cook read travel bike row walking shopping""")
GAMES = _set("""guitar piano violin cello drum bass flute clarinet saxophone trumpet ukulele harp banjo keyboard
    football soccer basketball baseball softball volleyball tennis badminton squash golf hockey rugby cricket chess
    poker pickleball game sport instrument pong lacrosse handball netball viola bridge darts snooker pool""")
GATHERINGS = _set("""workshop conference class course seminar webinar lecture festival concert wedding party marathon
    race run tournament competition meetup event exhibition fair retreat ceremony gala tour show game 5k 10k program
    programme certification bootcamp reunion brunch dinner shower convention summit session hackathon triathlon
    fundraiser premiere screening exhibit parade rally ride trip hike camp""")
GROUPS = _set("club team band choir gym society association union group league church orchestra community committee")
BELONGINGS = _set("""car truck van motorcycle motorbike bike bicycle boat house flat apartment condo farm laptop
    computer phone iphone ipad macbook tablet camera lens guitar piano garden tank aquarium collection console tv suv
    minivan tractor scooter kayak tent caravan backpack suitcase watch smartwatch fitbit kindle headphones earbuds
    speaker printer monitor keyboard desktop pc xbox playstation drone tripod amp violin ukulele sofa couch desk
    bookshelf dresser mattress rug lamp fridge oven blender mixer toaster grill fryer machine dishwasher vacuum
    treadmill jacket coat dress jeans boots shoes sneakers hat scarf sweater handbag wallet necklace ring bracelet
    earrings typewriter turntable telescope orchid land cabin cottage skillet pan pot vase chair bag shirt sandals""")
WORKPLACES = _set("""hospital clinic school university college bank library restaurant cafe bar bakery shop store
    supermarket factory warehouse farm hotel museum office firm company startup agency nonprofit charity lab gym army
    navy military marines government council shelter pharmacy garage salon studio church station airport airline plant
    mill mall business industry centre center department service dealership daycare""")
NOT_NAMES = _set("""home town city country bed school college church fear hope denial peace pain poverty hell luxury
    comfort chaos silence money free fun sale marketing retail finance tech smoking drinking early late scratch car bus
    train foot hand crazy stupid hard easy long short common unique boring weird spelled pronounced step plan
    old-fashioned maybe peanuts others everyone love middle general tears shame debt""")
PLATFORMS = _set("""instagram facebook twitter tiktok youtube linkedin reddit pinterest snapchat netflix spotify slack
    discord notion whatsapp gmail github linux windows mac android iphone python java rust typescript postgres
    postgresql mysql aws azure docker kubernetes""")
COMPOUND_HEADS = _set("""shower feeder food photo picture coop costume toy tattoo figurine collection class group team
    company app account process node component element project training allergy walking watching recipe""")
EMPTY_VERBS = _set("""ask say know hear think see seeing hearing knowing thinking being having keep make bother admit
    tell let need start bed sleep die regret guess assume""")
NOT_BY_TRADE = _set("""good bad terrible awful great decent former ex aspiring would-be future big fast slow hard team
    retired""")
INTERJECTIONS = _set("""hi hey hello yes yeah yep yup no nope oh ah ok okay well btw fyi lol haha thanks please cool
    nice wow great awesome sorry sometimes unfortunately luckily plus nowadays same omg hmm ha yea interesting""")
INTRODUCERS = _set("remember note mention mind know forget given considering now")
CONJUNCTIONS = _set("and but so because cause since as though although then anyway")
SUBORDINATORS = _set("which that who when where while after before i we")
LOSSES = _set("died dead passed lost late miss sold stolen gave rid had childhood not never outgrew")
NOT_YET_OR_NO_LONGER = _set("old first next dream future ideal previous former last own favorite favourite")
PEOPLES = _set("""american canadian mexican brazilian australian indian african asian european korean nigerian kenyan
    egyptian iranian pakistani filipino swiss austrian belgian colombian cuban israeli latino latina hispanic black
    white christian catholic muslim hindu buddhist sikh protestant mormon atheist gemini leo libra virgo aries pisces
    taurus scorpio capricorn aquarius sagittarius sorry fine ready back done happy good ok okay""")
LIGHT_VERBS = _set("trying exploring getting learning finding checking understanding using")
HEDGES = _set("maybe perhaps possibly hopefully supposedly someday allegedly")
OF_ANSWERS = _set("answer response example explanation reply")
TIMES = _set("""monday tuesday wednesday thursday friday saturday sunday january february march april may june july
    august september october november december today yesterday tomorrow tonight morning afternoon evening night weekend
    week month year day hour minute christmas season""")

DETERMINERS = _set("a an the my our some")
NUMBERS = _set("one two three four five six seven eight nine ten eleven twelve")
ADVERBS = _set("""really just also now currently actually still recently finally already absolutely totally definitely
    truly always usually often mostly mainly regularly generally personally honestly originally officially even both
    very quite so pretty particularly especially severely highly extremely deathly seriously mildly strictly happily
    lately simply completely much all super only""")
AUXILIARIES = _set("am is are was were be been being have has had do does did will would can could should might must")
PRONOUNS = _set("""i me you u he him she her it we us they them this that these those mine yours your his its their
    there here what which who whom whose how why where when something anything everything nothing someone anyone
    everyone myself yourself such each every any no none other others another either neither whatever""")
LINKS = _set("""and or but so because since as if while although though than then to of in on at by for with from about
    into onto over under near after before during through between around without within like unlike except including
    until till up down out off back away along across via per versus plus outside inside despite towards against called
    named not too again anymore ago last next soon later earlier yet ever never sometimes once twice instead well
    together alone daily weekly yesterday today tomorrow tonight lol haha btw tho please thanks more most less right
    anyway either overall using full-time part-time remotely fluently myself beyond among upon somewhere everywhere
    anywhere nowadays indeed enough etc better maybe perhaps possibly hopefully someday related""")
ENDS_PHRASE = DETERMINERS | ADVERBS | AUXILIARIES | PRONOUNS | LINKS
VERBS = _set("""live work love like enjoy hate want need think know get got go went make made take took find found try
    feel felt see saw use keep speak own teach eat hope say seem prefer bought left met came began""")
VAGUE = _set("""idea tip suggestion advice recommendation thing stuff one lot bit way kind sort type option question
    problem issue point approach sound answer response help information info detail example list plan time chance few
    couple many several same ones fact part place people person rest feedback thought concept look feeling new good
    great different similar following above own job work life mind sense trouble result experience topic aspect area
    feature method step term reason difference day moment opportunity challenge mistake take use activity hobby hobbies
    whatever series bunch pet format haircut client project set pair gift""")
COMMON_WORDS = (INTERJECTIONS, COMMON_OPENERS, VERBS, VAGUE, ANIMALS, ROLES, PLATFORMS)


def among(word: str, words: frozenset[str]) -> bool:
    """Whether a word, or its singular, is of the class."""
    return word in words or word.removesuffix("s") in words
