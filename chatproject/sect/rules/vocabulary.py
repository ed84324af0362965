"""The words that the rules know, in Chinese and English."""

import re


def _words(chinese: str, english: str) -> re.Pattern[str]:
    return re.compile(rf"{chinese}|(?<![a-z])(?:{english})(?![a-z])", re.I)


CLAUSE_BREAK = _words(
    r"[,;。?!\n]|然后|并且|顺便|[并再](?=[把将查列])", r"and then|then|and(?= (?:transfer|move))"
)
TRANSFER = [
    re.compile(
        r"[把将]?(?P<who>[^把将]+?)(?:从.{2,4}?)?[调转派移](?:动|职)?[到去往至入](?P<peak>.+?)[去吧]*$"
    ),
    re.compile(r"[调转派移]动?(?P<who>.+?)[到去往至](?P<peak>.+?)[去吧]*$"),
    re.compile(
        r"(?:transfer|move|send|reassign) (?P<who>.+?)(?: from .+?)? to (?:the )?(?P<peak>.+)", re.I
    ),
]
RESEARCH = _words("调研|研究|调查", "research|investigate|study")
LIBRARY = _words("藏经阁|藏书阁?|典籍|文献", "library|scrolls?")
LIBRARY_TITLES = re.compile("门规|丹方|剑诀|御剑|则例|炸炉|淬火")
COUNT = _words("多少|几(?=[个位名人])|人数|数量|统计|总数", "how many|count|number of|headcount")
LIST = _words(
    "哪些|哪几|些什么|列出|列举|列表|名单|名册|所有|全部|有谁|谁在",
    "list|all|everyone|everybody|roster",
)
GROUPS = {
    "peak": _words("(?:各个?|每[个座]?|按)山?峰", "(?:by|per|each|every) peak"),
    "realm": _words("(?:各个?|每个?|按)境界", "(?:by|per|each|every) realm"),
}
REALMS = {
    "炼气期": _words(
        "[炼练]气[期境]?", "qi (?:refining|refinement|condensation)(?: realm| stage)?"
    ),
    "筑基期": _words("筑基[期境]?", "foundation(?: establishment| building)?(?: realm| stage)?"),
    "金丹期": _words("金丹[期境]?", "(?:golden core|core formation)(?: realm| stage)?"),
    "元婴期": _words("元婴[期境]?", "nascent soul(?: realm| stage)?"),
    "化神期": _words("化神[期境]?", "(?:deity|spirit) transformation(?: realm| stage)?"),
}
# Other fields that can be filtered by, with the values that need no translation.
TRAITS = {
    "status": re.compile("闭关|历练|养伤"),
    "root_type": re.compile("(?<!张)[杂三双异天]灵根"),
    "aptitude": re.compile("[甲乙丙丁]等"),
    "stage": re.compile("[初中后]期|圆满"),
}
# What these change about a request is beyond the rules.
TOO_SUBTLE = _words(
    "不要|别[把将调]|不[在是含]|以[上下外]|除了|没有?在|最[高低强弱多少]",
    "don['’]?t|not|never|except|above|below|than|most|least",
)
NAMED = _words("叫|几[个位名]|多少[个位名]", "named|called")
YES_NO = _words("吗$|是不是|是否|在不在", "^(?:is|does)")
ATTRIBUTES = {
    "root": _words(
        "(?<![杂三双异天])灵根(?:类型|属性)?|(?<=张三)灵根|属性",
        "(?:spirit(?:ual)? )?roots?|element",
    ),
    "realm": _words("境界|修为", "realm|level|cultivation"),
    "aptitude": _words("资质|天赋", "aptitude|talent"),
    "status": _words("状态", "status"),
    "peak": _words(
        "(?:在|属于)?哪一?[个座]?山?峰|在哪[里儿]?|所[在属]山?峰",
        "(?:which|what) peak|where|(?<=his |her )peak",
    ),
}
ENGLISH_PEAK = re.compile(
    r"(?<![a-z])(?!(?:his|her|which|what|s) )[a-z]+ (?:peak|hall)(?![a-z])", re.I
)
CHINESE_PEAK = re.compile("(?:^|(?<=[的在于是( ]))(?:(?![座个些和与是在的])[一-鿿]){1,3}?[峰堂]")
PRONOUN = _words("[他她]|此人|[这那]个?人", "he|she|him|his|her|they|their")
LOOKUP = _words("查|找|搜|看看|介绍|是谁|谁是|信息|资料", "look|find|search|show|who|about")
NAME_BREAK = _words("、|(?<=..)(?:和|与|跟|以及|还有)(?=..)", "and")

_BEFORE = (
    "请问|请|麻烦|帮我|帮忙|给我|我想|我要|想|能不能|能|可以|告诉我|知道|了解|查询|查找|查看|搜索|介绍|显示|"
    "看看|查一查|找一找|看一看|青云宗|查查|查|找找|找|搜|看|一下|下|关于|有没有|谁是|名叫|叫做|叫|那么|那个|那位|那|这个|就|选择|选|是|在|里|中|"
    "的|有|宗门|门派|本宗|我们|一共|总共|共|现在|目前|修士|弟子|编号|id"
)
_AFTER = (
    "是什么|是谁|什么|怎么样|怎样|如何|详细|基本|个人|信息|资料|情况|详情|档案|一下|修士|弟子|成员|那个|那位|这个|这位|"
    "分别|一共|总共|现在|目前|这个人|[个位名]?人|个|位|都|各|有|的|是|在|上|里|中|吗|呢|吧|啊|呀|了|谢谢"
)
_EDGE = r"[\s.:'\"“”‘’「」《》()]"
FILLER_BEFORE = re.compile(rf"^(?:{_BEFORE}|{_EDGE})+", re.I)
FILLER_AFTER = re.compile(rf"(?:{_AFTER}|{_EDGE})$")
ENGLISH_FILLER = re.compile(
    r"['’]s(?![a-z])|(?<![a-z])(?:please|can|could|you|i|want|mean|to|know|tell|give|me|about|look ?up|"
    r"look|up|find|search|show|get|for|who|what|which|how|is|are|does|do|have|has|there|the|a|of|on|"
    r"in|at|from|with|one|named|called|info|information|details|profile|cultivators?|disciples?|"
    r"members?|people|sect|total|we|now|currently|lives?|belongs?|say|says)(?![a-z])",
    re.I,
)

ORDINALS = "一二三四五六七八"
ENGLISH_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]
POSITION = re.compile(
    rf"(?:第|number |no\. ?|option |#)?(?P<at>[1-8{ORDINALS}]|{'|'.join(ENGLISH_ORDINALS)}|最后一?|last)"
    "(?:st|nd|rd|th|号|名|项)?",
    re.I,
)
CONTINUE = re.compile("请?继续|(?:please )?(?:continue|go on)", re.I)
DISMISS = re.compile(
    "以上都不是|都不是|不是|算了|取消|不用了|none(?: of (?:these|them))?|no|cancel|never ?mind",
    re.I,
)
AGREE = re.compile("是的?|好的?|对|确认|确定|同意|批准|yes|ok(?:ay)?|approve|confirm|sure", re.I)
SMALL_TALK = _words(
    "^(?:你|您|嗨|哈喽|谢谢|多谢|帮助|再见|早上好)", "hi|hello|hey|help|thanks?|bye|you"
)
NAME = re.compile(r"(?:[一-鿿·] *){1,4}|[a-z]\d+|[a-z]+(?: [a-z]+)?", re.I)
