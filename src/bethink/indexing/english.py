"""What the analyser knows of English beyond its stemmer."""

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing during each for from had has have having he her here hers herself him himself his how i if in into is
    it its itself just me mine more most my myself no nor not of off on once only or other our ours ourselves out over
    s same shall she should so some such than that the their theirs them themselves then there these they this those
    through to too under until up us very was we were what when where which while who whom whose why will with would
    you your yours yourself
    anything currently ever many much now please really something still yet
"""

_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came dig:dug draw:drew,drawn drink:drank,drunk drive:drove,driven
    eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet
    forget:forgot,forgotten get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard
    hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt leave:left lend:lent lose:lost make:made
    man:men mean:meant meet:met pay:paid ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold
    send:sent shoot:shot sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
"""

_PLEASANTRIES = """
    hi hello hey thanks thank cheers ok okay yes yeah yep nope sure fine good great cool nice perfect awesome right
    bye goodbye morning evening lol haha afternoon wow sorry lot got sounds well hmm
"""

PLEASANTRIES = _PLEASANTRIES.split()
STOP_WORDS = frozenset(_STOP_WORDS.split())
BASE_FORMS = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}
