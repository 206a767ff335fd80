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
    chihuahua shepherd pitbull rottweiler dalmatian tabby siamese monkey cow sheep duck pomeranian yorkie doberman boxer
    labradoodle goldendoodle schnauzer maltese frog chinchilla hedgehog donkey doggie doggo""")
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
    custodian double model rapper magician butler technician tradesman cameraman volunteer junior senior grader
    seamstress stockbroker bookkeeper activist gynecologist rn""")
ROLE_ENDINGS = ("ologist", "therapist", "ician", "iatrist")
DIETS = _set("""vegan vegetarian pescatarian pescetarian flexitarian halal kosher keto ketogenic paleo gluten-free
    dairy-free plant-based low-carb low-sodium low-fat teetotal""")
CONDITIONS = _set("""diabetes diabetic asthma asthmatic epilepsy epileptic arthritis adhd autism autistic dyslexia
    dyslexic anxiety depression insomnia migraine eczema psoriasis hypertension cancer coeliac celiac ibs ptsd ocd
    disease disorder syndrome deaf blind colourblind colorblind anaemia anemia anaemic anemic apnea apnoea pregnant
    hypothyroidism fibromyalgia endometriosis bipolar fasciitis tinnitus cholesterol overweight obese sinusitis
    migraines allergies scoliosis sciatica gout tendonitis disabled paralyzed injury pcos""")
MEDICINES = _set("""insulin metformin aspirin ibuprofen warfarin levothyroxine lithium prozac zoloft lexapro adderall
    ritalin sertraline fluoxetine melatonin antidepressant antihistamine antibiotic statin medication inhaler supplement
    vitamin relaxant painkiller""")
MEDICINE_ENDINGS = ("statin", "pril", "olol", "sartan", "prazole", "cillin", "azepam", "alopram", "dipine")
LANGUAGES = _set("""english french german spanish italian portuguese dutch swedish norwegian danish finnish polish czech
    russian ukrainian greek turkish arabic hebrew persian farsi hindi urdu bengali punjabi tamil chinese mandarin
    cantonese japanese korean thai vietnamese indonesian tagalog swahili irish welsh romanian hungarian catalan""")
PASTIMES = _set("""yoga pilates meditation karate judo taekwondo boxing ballet crossfit pottery woodworking gymnastics
    running jogging swimming cycling hiking climbing fishing hunting camping skiing surfing sailing dancing knitting
    sewing painting drawing baking gardening bowling birding journaling photography run jog swim cycle hike knit sew
    paint draw bake meditate surf ski dance sing volunteer crochet hunt biking kayaking rowing skating skateboarding
    snowboarding weightlifting kickboxing birdwatching cooking reading writing volunteering quilting calligraphy archery
    fencing diving gaming singing zumba tennis golf climb skate cook read travel bike row walking shopping gambling
    crocheting sculpting scrapbooking embroidery salsa tango cardio bouldering snorkeling snorkelling backpacking
    stargazing coding blogging exercising exercise gym aerobics meditating woodwork""")
GAMES = _set("""guitar piano violin cello drum bass flute clarinet saxophone trumpet ukulele harp banjo keyboard
    football soccer basketball baseball softball volleyball tennis badminton squash golf hockey rugby cricket chess
    poker pickleball game sport instrument pong lacrosse handball netball viola bridge darts snooker pool""")
GATHERINGS = _set("""workshop conference class course seminar webinar lecture festival concert wedding party marathon
    race run tournament competition meetup event exhibition fair retreat ceremony gala tour show game 5k 10k program
    programme certification bootcamp reunion brunch dinner shower convention summit session hackathon triathlon
    fundraiser premiere screening exhibit parade rally ride trip hike camp classes lesson bbq barbecue potluck picnic
    funeral graduation recital audition musical opera performance match expo panel gathering celebration cleanup
    clean-up open-mic gig contest tasting mass prom challenge cruise vacation walk play production bash getaway
    orientation meet-up meet-and-greet half-marathon walkathon bike-a-thon masterclass symposium forum mixer fest con
    auction protest rehearsal showcase sleepover banquet luncheon get-together safari excursion outing""")
GROUPS = _set("""club team band choir gym society association union group league church orchestra community committee
    troupe squad guild ensemble brigade fraternity sorority program""")
BELONGINGS = _set("""car truck van motorcycle motorbike bike bicycle boat house flat apartment condo farm laptop
    computer phone iphone ipad macbook tablet camera lens guitar piano garden tank aquarium collection console tv suv
    minivan tractor scooter kayak tent caravan backpack suitcase watch smartwatch fitbit kindle headphones earbuds
    speaker printer monitor keyboard desktop pc xbox playstation drone tripod amp violin ukulele sofa couch desk
    bookshelf dresser mattress rug lamp fridge oven blender mixer toaster grill fryer machine dishwasher vacuum
    treadmill jacket coat dress jeans boots shoes sneakers hat scarf sweater handbag wallet necklace ring bracelet
    earrings typewriter turntable telescope orchid land cabin cottage skillet pan pot vase chair bag shirt sandals
    brooch heels blazer tote purse charger router thermostat espresso maker cooker grinder press plant vinyl helmet
    racket mat table shelf blanket pillow perfume tracker heater notebook planner rod reel jewelry suit gear equipment
    kit tool sedan hatchback business blog website box loafers leggings blouse skirt pants trousers cardigan hoodie
    parka sunglasses pendant armchair recliner nightstand cabinet faucet microwave stove kettle knife doll coin stamp
    figurine poster pedal microphone binoculars stroller crib mower rack luggage cookbook tree""")
WORKS = _set("""novel book story poem screenplay script thesis dissertation painting piece sculpture figurine portrait
    quilt blanket scarf sweater model diorama song album podcast app website documentary film essay mural vase chapter
    paper project""")
VENTURES = _set("business company blog podcast channel shop store newsletter journal garden club")
WORKPLACES = _set("""hospital clinic school university college bank library restaurant cafe bar bakery shop store
    supermarket factory warehouse farm hotel museum office firm company startup agency nonprofit charity lab gym army
    navy military marines government council shelter pharmacy garage salon studio church station airport airline plant
    mill mall business industry centre center department service dealership daycare chain dealer shipyard kitchen diner
    hospice nursery preschool kindergarten theater theatre zoo park prison market pub ranch construction retail""")
NOT_NAMES = _set("""home town city country bed school college church fear hope denial peace pain poverty hell luxury
    comfort chaos silence money free fun sale marketing retail finance tech smoking drinking early late scratch car bus
    train foot hand crazy stupid hard easy long short common unique boring weird spelled pronounced step plan
    old-fashioned maybe peanuts others everyone love middle general tears shame debt sleep work class jail prison
    nowhere practice lunch dinner sea nature camp go get be see cities countries""")
SOCIAL_MEDIA = _set("""instagram facebook twitter tiktok youtube linkedin reddit pinterest snapchat netflix spotify
    discord""")
PLATFORMS = SOCIAL_MEDIA | _set("""slack notion whatsapp gmail github linux windows mac android iphone python java rust
    typescript postgres postgresql mysql aws azure docker kubernetes""")
COMPOUND_HEADS = _set("""shower feeder food photo picture coop costume toy tattoo figurine collection class group team
    company app account process node component element project training allergy walking watching recipe call bath house
    plant sculpture painting drawing print shirt mug""")
EMPTY_VERBS = _set("""ask say know hear think see hearing knowing thinking being having keep make bother admit tell let
    need start bed sleep die regret guess assume""")
NOT_BY_TRADE = _set("""good bad terrible awful great decent former ex aspiring would-be future big fast slow hard team
    retired cautious careful safe""")
INTERJECTIONS = _set("""hi hey hello yes yeah yep yup no nope oh ah ok okay well btw fyi lol haha thanks please cool
    nice wow great awesome sorry sometimes unfortunately luckily plus nowadays same omg hmm ha yea interesting aw aww
    awe yay ugh um hah hehe alright howdy anyways besides meanwhile however therefore fortunately sadly thankfully""")
INTRODUCERS = _set("""remember note mention mind know forget given considering now remembered realized realised noticed
    found learned admit glad happy excited fact since""")
CONJUNCTIONS = _set("and but so because cause since as though although then anyway")
SUBORDINATORS = _set("which that who when where while after before i we")
LOSSES = _set("died dead passed lost late miss sold stolen gave rid had childhood not never outgrew longer")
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
PAST_FORMS = _set("""was were went saw met got had took wore bought found made gave ran won sang spoke spent did ate
    heard brought came sold""")
NOT_DONE = _set("""not never almost nearly wanted planned hoped booked missed skipped cancelled canceled invited
    supposed thinking planning hoping going considering wondering looking asked tickets ticket upcoming next tomorrow
    registered signed applied born need""")
DOUBTING = _set("""think thought hope hoping believe guess doubt bet suspect assume maybe perhaps probably possibly
    hopefully apparently supposedly not never nor neither say saying tell like ensure sure when whenever until till once
    before after while whatever how what why where which who would could should will might can may must time day case
    chance claim idea way write unlikely likely deny impossible possible lie false wrong nobody unsure wonder pretend
    dream feel seem seems told heard rumor rumour joked joke joking kidding lied""")
GIVEN_NAMES = _set("""sarah sara emma emily rachel anna maria mary jane lisa laura jessica jennifer karen susan sophie
    olivia hannah kate katie amy lucy alice ashley rebecca michelle julia claire john james david michael mike tom peter
    paul mark chris daniel dan alex sam ben matt andrew steve robert bob joe jack george kevin brian jason tim
    charlie""")
PASSING_VERBS = _set("""try check ask give look see take keep make get have go do be use add put start continue stick
    need want think feel mean wonder consider notice hope wish struggle deal eye crave hear find experience wait worry
    focus work spend avoid say tell come seem end forget miss fall stay leave let help set pay turn talk search debate
    toy lean procrastinate neglect slack rely stress suffer live move enjoy love like face plan begin explore
    incorporate include mention appreciate know believe understand agree prefer hate call bring pick choose grab show
    dream contemplate itch die weigh reflect tend remember realize realise follow sit stand head finish manage receive
    serve pair share apply reach implement review browse rent wear create buy sleep wake research attempt suggest
    introduce losing spot prepare delete park opt contact chat identify complain""")
ABSTRACTIONS = _set("""deal discount budget meeting appointment interview deadline schedule goal habit routine
    preference interest passion love fear doubt concern worry favor favour request query comment note message email
    e-mail call text letter story joke blast break rest sleep nap fun luck success progress effort energy stress pain
    ache headache cold flu fever cough injury crush date lunch breakfast meal snack drink coffee task error bug mess
    trip degree background history knowledge access control charge hang shot picture name age birthday word answer
    promotion raise offer score grade rate level amount number range variety mix limit size style theme vibe sense grasp
    taste spot knack talent skill gap change switch move choice purchase order visit stop profit sale lesson test exam
    quiz paper project coupon follower like view update reply friend family life heart hair eye skin face hand leg foot
    feet body head back brain memory mood fan lead start win loss loan debt income salary hobby craving need urge hunch
    clue theory strategy technique mind space room guest people men women audience customer prompt data code file
    function version content post list look quote estimate diet workout exercise practice job shift company career bite
    total ton load plenty god weekend thought impact mistake decision reservation advantage right wish compliment
    camaraderie handle bedroom report research recipe influence reference feature go-to launch stories copies delivery
    record series method ticket sunburn bruise blister online shoutout commute account living while""")
OUTDOORS = _set("outdoors beach ocean sea mountains woods countryside park rain snow gym theater theatre")
FEMALE = _set("mother mom mum sister daughter wife girlfriend fiancee aunt niece grandmother grandma girl")
MALE = _set("father dad brother son husband boyfriend uncle nephew grandfather grandpa boy")
FOODS = _set("""meat pork beef chicken fish seafood shellfish gluten dairy egg sugar alcohol caffeine coffee carb wheat
    nut soy lactose milk cheese product soda""")
ADJECTIVES = _set("""old big small little beautiful nice cute lovely long short high low busy free ready real amazing
    interesting specific better best simple easy hard whole full quick perfect sure clear used okay ok fine
    different""")
OF_GOODS = _set("""new old vintage antique used rare handmade leather wooden electric wireless portable smart digital
    solar silver gold brown grey gray pink yellow black white red blue green beautiful small large big""")
SPECIFIABLE = _set("technique series activity set method project feature")

DETERMINERS = _set("a an the my our some")
NUMBERS = _set("one two three four five six seven eight nine ten eleven twelve")
ADVERBS = _set("""really just also now currently actually still recently finally already absolutely totally definitely
    truly always usually often mostly mainly regularly generally personally honestly originally officially even both
    very quite so pretty particularly especially severely highly extremely deathly seriously mildly strictly happily
    lately simply completely much all super only typically normally primarily specifically slightly frequently
    occasionally sometimes constantly consistently actively certainly basically literally truely fairly kinda newly
    successfully""")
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
    anywhere nowadays indeed enough etc better maybe perhaps possibly hopefully someday related nonstop non-stop ahead
    almost saying everyday whenever beforehand overnight upstairs downstairs periodically rather abroad coming prior""")
ENDS_PHRASE = DETERMINERS | ADVERBS | AUXILIARIES | PRONOUNS | LINKS
VERBS = _set("""live work love like enjoy hate want need think know get got go went make made take took find found try
    feel felt see saw use keep speak own teach eat hope say seem prefer bought left met came began""")
VAGUE = _set("""idea tip suggestion advice recommendation thing stuff one lot bit way kind sort type option question
    problem issue point approach sound answer response help information info detail example list plan time chance few
    couple many several same ones fact part place people person rest feedback thought concept look feeling new good
    great different similar following above own job work life mind sense trouble result experience topic aspect area
    feature method step term reason difference day moment opportunity mistake take use activity hobby hobbies whatever
    series bunch pet format haircut client project set pair gift ton load plenty none everything best worst fun amount
    variety mix kinda sorta other hang luck ingredient research chore technique phrase deal section leap plunge""")
ABSTRACT_ENDINGS = (
    "tion",
    "sion",
    "nes",
    "ment",
    "ity",
    "ence",
    "ance",
    "ism",
    "ship",
    "ed",
    "ful",
    "ous",
    "ly",
    "ive",
)
NOT_THINGS = (ABSTRACTIONS, GATHERINGS, KIN, FRIENDS, COLLEAGUES, ANIMALS, ROLES, CONDITIONS, PAST_FORMS, PASSING_VERBS)
PEOPLE = KIN | FRIENDS | COLLEAGUES | GIVEN_NAMES | {"guy", "man", "woman", "lady", "someone", "vet"}
COMMON_WORDS = (INTERJECTIONS, COMMON_OPENERS, VERBS, VAGUE, ANIMALS, ROLES, PLATFORMS)


def among(word: str, words: frozenset[str]) -> bool:
    """Whether a word, or its singular, is of the class."""
    return word in words or word.removesuffix("s") in words or (word.endswith(("ches", "sses")) and word[:-2] in words)


def is_form_of(word: str, verbs: frozenset[str]) -> bool:
    """Whether a word is one of the verbs, or its form in -s or -ing."""
    stem = word.removesuffix("ing")
    return among(word, verbs) or (stem != word and not verbs.isdisjoint((stem, f"{stem}e", stem[:-1])))
