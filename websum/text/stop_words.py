"""Words that say nothing of a question's subject, by language. Each list is keyed by its ISO 639-1 code.

A page makes its own common words cheap. These lists matter for words that are common in questions and rare in pages,
such as "how" and "my", and they tell which language a question is in.
"""

from __future__ import annotations

_LISTS = {
    "en": """a about also am an and any are as at be because been being both but by can could d did didn do does doesn
        doing don for from had has have having he her here him his how i if in into is isn it its just ll m many may me
        might much must my of on onto or our please re s shall she should so some such t than that the their them then
        there these they this those to us ve very via vs was we were what when where whether which while who whom whose
        why will with would you your""",
    "de": """aber als am an auch auf aus bei bis das dass dem den denen der des die diese diesem diesen dieser dieses
        durch ein eine einem einen einer eines er es für gab gibt haben hat hatte hatten ich ihr ihre im in ist kann
        können man mein meine mit nach oder sein seine sich sie sind um und viel viele vom von wann war waren warum was
        welche welchem welchen welcher welches wem wen wer werden wessen wie wird wo wodurch wofür woher womit wurde
        wurden zu zum zur über""",
    "fr": """a au aux avec c ce ces cette combien comment d dans de des du elle en est et faire il ils j je l la le les
        leur ma mes mon ont ou où par peut pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses son
        sont sur t un une y à était été être""",
    "es": """a al como con cual cuando cuál cuáles cuándo cuánta cuántas cuánto cuántos cómo de del donde dónde el en
        era es esta este está fue ha hay la las lo los mi o para por puede puedo que quién quiénes qué se son su sus un
        una y""",
    "pt": """a ao as com como da das de do dos e em era está eu foi meu na nas no nos o onde os ou para pode por porque
        posso quais qual quando quantas quanto quantos que quem se seu sua são um uma é""",
    "it": """a al alla che chi come con cosa da dal dei del della delle di dove e era gli ha i il in l la le lo nel
        nella o per perché posso qual quale quali quando quante quanti quanto si sono su un una è""",
    "nl": """aan als bij dat de die dit door een en er heeft het hoe hoeveel ik in is kan met mijn naar of om op te van
        voor waar waarom wanneer was wat welk welke werd wie worden wordt zijn""",
    "sv": "att av de den det en ett för har hur i jag kan med många när och om på som till vad var varför vem vilka "
    "vilken vilket är",
    "pl": "co czy czym dla dlaczego do gdzie i ile jak jaka jaki jakie jest kiedy kto która które który na o od się są "
    "to w z że",
    "tr": """bir bu da de hangi hangisi hangisidir ile için kadar kaç kaçtır ki kim kimdi kimdir kimin kime mi mu mü mı
        nasıl ne neden nedir neler nelerdir nerede nereye neydi neye neyi neyin niçin olan olarak ve veya şu""",
    "id": "adalah apa apakah bagaimana berapa dalam dan dari dengan di ini itu kapan ke mana mengapa pada siapa untuk "
    "yang",
    "vi": "ai bao các có của gì là một nhiêu những nào sao trong và đâu đã được",
    "ru": """а был была были было в во где для до за зачем и из или к как какая какие каким каких какого какое какой
        каком когда кто ли мне можно на о об от по почему при с сколько такое у чем что это я""",
    "el": "από για είναι η ήταν και με να ο οι ποια ποιο ποιος πού πόσα πόσο πότε πώς σε στη στην στο τα τη την της "
    "τι το τον του των",
    "ar": "أي أين إلى التي الذي على عن في كان كانت كم كيف لماذا ما ماذا متى من هل هو هي",
    "hi": """इस एक और कब कहाँ कहां का कि कितना कितनी कितने किया किस किसका किसके किसकी किसने किसे की के कैसे को कौन क्या
        क्यों गया जाता था थी थे ने पर में यह लिए सा सी से है हैं""",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}

# Scripts without spaces have no words to look up, so these are cut out of the text, longest first.
UNSPACED_STOP_WORDS = (
    *(
        "为什么",
        "為什麼",
        "什么",
        "什麼",
        "哪些",
        "哪个",
        "哪個",
        "哪里",
        "哪裡",
        "多少",
        "如何",
        "怎么",
        "怎麼",
        "怎样",
    ),
    *("ですか", "ますか", "どのように", "どんな", "とは", "なぜ", "무엇", "어떻게", "อะไร", "อย่างไร", "ที่ไหน"),
    *("谁", "誰", "哪", "吗", "嗎", "呢", "的", "是", "了"),
)

# How an English request is worded, as in "extract all details from this page". They count, but for little.
REQUEST_WORDS = frozenset(
    """all article author authors caveats complete describe detail details doc docs documentation each entire every
    everything exact explain extract find full give include including info information kind list look mean meaning
    meanings means mention mentioned need one page paper provide relevant say says section show signature summarise
    summarize tell use used using verbatim want way whole""".split()  # noqa: SIM905
)
EXAMPLE_WORDS = frozenset(
    "example examples snippet snippets sample usage beispiel exemple ejemplo exemplo esempio пример örnek".split()  # noqa: SIM905
)
