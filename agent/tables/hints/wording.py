"""What the words of a question in English or Chinese say about the query that it needs."""

import re

CHINESE = re.compile("[一-鿿]+")


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}", re.IGNORECASE)


# With one of these, a value in the question need not be a condition of the query: a negation, a
# comparison, a second question, or a change for which rows are first read.
ROUNDABOUT = _words(
    r"not?|\w+n['’]t|never|except|excluding|without|besides|others?|or|than|vs|versus|compared?"
    r"|same|share|ratio|percent\w*|if|why|to be|yet"
    r"|set|change|move|mark|transfer|update|rename|add(?! up)|create|delete|remove|cancel",
    r"[不没未非除或比占%]|等[待着]|其他|其余|以外|之外|相同|一样|如果|为什么|[?？;；]\s*\w"
    r"|[改调删换]|[转移][到去给]|设[为成置]|标记|添加|新[增建]",
)
# With no noun behind it, 多少 asks for a value: 电话是多少.
HOW_MANY = _words(
    "how many|number of|count|headcount",
    "多少(?![啊呀呢吗来])[一-鿿]|几[个位名人座条笔种]|人数|数量",
)
HOW_MUCH = _words("how much|how many|total|sum|altogether", "多少|[一总]共|合计|总")
AVERAGE = _words("average|mean", "平均")
EXTREME = _words(
    r"most|(?:lea|fewe|highe|lowe|large|bigge|smalle|riche|be)st|max\w*|min|minimum|top", "最(?!近)"
)
LEAST = _words("least|fewest|lowest|smallest", "最[少低小]")
EACH = _words("each|every|per|by", "[每各按]|分别")
ONE_ROW = _words(
    r"single|individual|once|(?:largest|biggest|smallest)(?! \w+ers?\b)", "[笔条]|[单一]次"
)
WHO = _words("who", "谁")
WHICH = _words("who|which|list|members|everyone|names", "谁|哪|什么人|名单|列出|成员")

# A question seldom has the label itself for money that comes in or goes out.
SYNONYMS = [
    _words("income|revenue|earn(?:s|ed|ers?|ings?)?", "收入|进账|[赚挣]"),
    _words(
        "spent|spend(?:s|ers?|ing)?|expenses?|expenditure", "支出|开[销支]|消费|花(?!名)[费销]?"
    ),
]


def term(label: str) -> re.Pattern[str]:
    """Matches a label or a title, in English with any common ending."""
    if CHINESE.fullmatch(label):
        return re.compile(label)
    stem = re.sub(r"(?<=\w{4})(?:ing|ed|s)$", "", label)
    return re.compile(rf"(?<![a-z]){re.escape(stem)}(?:e?s|ed|ing)?(?![a-z])", re.IGNORECASE)


def groups_by(question: str, title: str) -> bool:
    """Whether a figure is asked for each value of the column with this title, or the best value."""
    ranks = bool(EXTREME.search(question))
    if CHINESE.fullmatch(title):
        # A title is shortened to its first two characters, or to its last.
        pattern = f"[每各按{'哪' * ranks}]一?[个种类座位名照]?(?:{title[:2]}|{title[-1]})"
    else:
        pattern = rf"\b(?:each|every|per|by{'|which' * ranks}) {term(title).pattern}"
    return bool(re.search(pattern, question, re.IGNORECASE))
