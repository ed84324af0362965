"""The sentences that the rules know. One must match in full, so no word is ever passed over.

To teach the model a request, add its sentences here and its tool call to `decisions.CALLS`.
"""

import re

# The first that matches is taken. A space is needed only between two Latin words.
_SENTENCES = r"""
continue  继续|continue|go on
dismiss   (?:以上)?都?不是|算了|取消|拒绝|不同意|不用了|none(?: of the[sem]+)?|no|cancel|reject
agree     是的?|好的?|对|确认|确定|同意|批准|yes|ok(?:ay)?|approve|confirm|sure
pick      (?:就|选择?)?(?P<who>{position})
all       (?:选择?)?(?:全部|所有|全)(?:都?[要算]|合计)?|都[要算]|(?:all|both)(?: of the[sem]+)?
narrow    (?:就|选择?|是|one )?(?={trait}){traits}(?:[这那][个位]|one)?
these     (?:列出|{look}|list|(?:who|what) are) {these}(?:是谁|是什么)?
these     {these}{all}(?:是谁|是什么|有谁)
count     (?:统计|数一?[数下]|count) {these}
count     {these}[里中]?{all}{many}(?:人|条|笔|是)?{traits}{people}?
count     how many (?:of |are )?{these}(?: are)? {traits}
sum       (?:(?:what is )?(?:total|sum)(?: of)?|add up|how much are) {these}
sum       {these}的?(?:{all}[是有]?多少{stones}|(?:合计|总计|总额)(?:是?多少)?)
change    {affirmed}[把将]?{who}的{field}(?:改|修改|设|设置)[为成]{value}
change    (?:change|set) {who}(?:'s)? {field} to {value}
change    (?:change|set) {field} (?:of|for) {who} to {value}
peaks     {all}(?:{many}|有哪些|列出(?:所有)?)山?峰|(?:how many|list) peaks
count     (?:统计)?{traits}{people}?{all}(?:{many}{more}{people}?|总?人数(?:是多少)?)
count     (?:各个?|每[个座]?|按){group}{all}(?:{many}|统计){more}(?:{people}|人数)?
count     (?:how many|count) {traits}{people}? (?:are )?{more}(?:(?:on each|by|per) {group})?
list      (?:列出|{look})?(?:所有|全部)?{traits}(?:{people}|{people}?名[单册])
list      {traits}{people}?{all}有(?:谁|哪些|哪几[个位]|些什么){more}{people}?
list      (?:谁|哪些{people}|{look}|who (?:is|are|lives?)) (?={trait}){traits}
list      (?:list|show) (?:all )?{traits}(?:{people}|everyone) {more}
list      {traits}有(?:几|多少)[个位名](?:人?叫)?{who}
total     {traits}{who}??{period}的?{all}总?{money}了?(?:[是有]?多少{stones}?)?
total     {period}?{traits}{stones}?{who}??{all}(?:总|(?=.*多少)){money}了?(?:[是有]?多少{stones}?)?
total     how (?:much|many {stones}) (?:did|has|have|was|were) (?:we|{who})? {money} {period}?
top       {period}?{traits}{money}{stones}?最多的前?{top}[个位名]?{people}?(?:是谁)?
top       {period}?{traits}谁{money}[的得]?{stones}?最多
top       (?:who are top|top|who(?=.* most)) {top}? {money} (?:most )?{traits}{period}?
monthly   (?:画出?)?{period}?{traits}{who}??(?:每个?|按)月的?{stones}?{money}(?:图表?|是?多少)?
monthly   (?:chart|show) {money} by month {period}?
transfer  {affirmed}[把将]?{traits}{who}(?:从{more})?[调转派移][到去往至入]{peak}去?
transfer  (?:transfer|move|send) {who}(?: from {more})? to {peak}
research  (?:调研|研究|调查|research|investigate)(?:一下)? {subject}
library   (?:[在去]?藏[经书]阁[里中]?(?:{look}|有没有)|search library for) {subject}
library   {look}?(?P<subject>门规|丹方|剑诀|御剑|则例|炸炉|淬火)(?:是什么)?
find      {who}(?:已经)?{attribute}{trait}了[吗没]
find      {who}(?:(?:是不是|是否|在不在){trait}|(?:是|(?=在)){trait}吗)
find      is {who} {trait}
find      (?:{look}|what is )?{traits}{who}??(?:的|是什么|'s)? {attribute}(?:是什么|怎么样|如何)?
find      (?:which |what )?{attribute} (?:is|does) {who}(?: on| belong to)?
find      (?:{look}|谁是|who is|about) {traits}{who}(?:这个人|的?信息|的?资料|'s details)?
find      (?:what is )?(?P<who>{this})(?:是谁|是什么)?
find      {traits}(?=(?:[一-鿿]{{2,4}}|[a-z]\d+)(?:是谁|的信息|呢)?$){who}(?:是谁|的信息)?
"""
# The words for each value of a slot.
MEANINGS = {
    ("attribute", "root"): "灵根(?:类型|属性)?|属性|(?:spirit(?:ual)? )?roots?|element",
    ("attribute", "realm"): "境界|修为|realm|level|cultivation",
    ("attribute", "aptitude"): "资质|天赋|aptitude|talent",
    ("attribute", "status"): "状态|status",
    ("attribute", "peak"): "(?:所在|(?:在|属于)哪[个座]?)山?峰|在哪[里儿]?|调[到去]|peak|where",
    ("field", "status"): "状态|status",
    ("field", "realm"): "境界|realm",
    ("field", "aptitude"): "资质|aptitude",
    ("field", "amount"): "灵石数?|金额|数额|amount",
    ("status", "正常"): "normal",
    ("status", "闭关"): "(?:in )?(?:seclusion|retreat)",
    ("status", "历练"): "travell?ing",
    ("status", "养伤"): "recovering",
    ("group", "peak"): "山?峰|peak",
    ("group", "realm"): "境界|realm",
    ("money", "spending"): "花费?|用|消费|支出|开销|spen[dt]|spending|spenders",
    ("money", "income"): "[赚挣]|收入|earn|earned|income|earners",
    ("period", "this month"): "本月|这个?月|this month",
    ("period", "last month"): "上个?月|last month",
    ("period", "this year"): "今年|this year",
    ("realm", "炼气期"): "[炼练]气[期境]?|qi (?:refining|refinement|condensation)",
    ("realm", "筑基期"): "筑基[期境]?|foundation(?: establishment| building)?",
    ("realm", "金丹期"): "金丹[期境]?|golden core|core formation",
    ("realm", "元婴期"): "元婴[期境]?|nascent soul",
    ("realm", "化神期"): "化神[期境]?|(?:deity|spirit) transformation",
}
_WORDS = {slot: "|".join(w for (s, _), w in MEANINGS.items() if s == slot) for slot, _ in MEANINGS}
# No name has these in it.
_GRAMMAR = "的了吗呢吧把将调是在有几多少谁哪什么和与跟以还各每你您我他她第个、,?!;峰堂"
_LATIN = r"(?!(?:you|we|all|me|not|is|on|up|each|which|what|his|her|s|peaks?)\b)[a-z]+"
# What can describe a cultivator, by field.
TRAITS = {
    "realm": _WORDS["realm"],
    "stage": "[初中后]期|圆满",
    "status": "闭关|历练|养伤",
    "root_type": "[杂三双异天]灵根",
    "root_element": "[金木水火土雷冰风](?=灵根)",
    "aptitude": "[甲乙丙丁]等",
    "peak": f"(?!山峰)(?:(?![{_GRAMMAR}不期])[一-鿿]){{1,2}}[峰堂]|{_LATIN} (?:peak|hall)",
}
# The row on the user's page, and the ticked or listed ones.
THIS = "此人|这[个位]人?|这[条笔](?:记录|账目?)?|this(?: one| person| cultivator| entry| record)?"
THESE = "这些(?:人|修士|弟子|记录|账目?)?|这几[个位]人?|these(?: people| cultivators| entries)?"
PRONOUN = f"{THESE}|{THIS}|[他她]|那个人|he|she|him|his|her"
# A question, unless one of these words makes it a request.
QUESTION = r"(?!.*(?:[把将请帮]|麻烦|[a-z]{3})).*\?\s*"
NAME_BREAK = "、|和|与|跟|以及|还有| and "
CLAUSE_BREAK = (
    r"[,;。?!\n]|然后|并且|顺便|[并再](?=[把将查列])|\b(?:and )?then\b|\band(?= transfer)"
)
# From one to eight, in four ways.
NUMBER = "1|2|3|4|5|6|7|8|一|二|三|四|五|六|七|八|one|two|three|four|five|six|seven|eight"
NUMBER += "|first|second|third|fourth|fifth|sixth|seventh|eighth"
POSITION = rf"(?:第|number |option |#)?({NUMBER}|最后一?|last)(?:st|nd|rd|th|[个位号名项]| one)?"
_WHO = rf"(?:{PRONOUN}|{POSITION}|[^{_GRAMMAR}a-z ]{{2,12}}?|[a-z]\d+|{_LATIN}(?: {_LATIN}){{0,2}})"
_TRAIT = f"(?:正?在| (?:on|in|at) )?(?:{'|'.join(TRAITS.values())})(?:灵根|[上里中]| realm)?的?,? "
_SLOTS = _WORDS | {"peak": TRAITS["peak"], "top": NUMBER, "subject": "[^,;。?!]{1,30}?"}
_SLOTS["value"] = f"[一-鿿]{{2,3}}|[0-9]{{1,9}}|{_WORDS['status']}|{_WORDS['realm']}"
_SLOTS |= dict.fromkeys(["traits", "more"], f"(?:{_TRAIT}){{0,4}}")
_SLOTS["who"] = f"{_WHO}(?:(?:{NAME_BREAK}){_WHO}){{0,7}}"
_PARTS = {slot: f"(?P<{slot}>{words})" for slot, words in _SLOTS.items()} | {
    "trait": f"(?:{_TRAIT})",
    "position": POSITION,
    # A name may hold one of these (周不疑), but not at its start or just before the verb.
    "affirmed": "(?![别没不未]|.*[别没不未][要能用许准想有再]?[调转派移从])",
    "this": THIS,
    "these": f"(?P<who>{THESE})",
    "people": "(?:人|修士|弟子|成员|cultivators?|disciples?|members?|people)",
    "look": "(?:(?:查[询找看]|搜索|介绍|了解|[查找看]一?[查找看]?)(?:一?下)?|look up|find|show)",
    "all": "(?:一共|总共|共|都|分别|各)?",
    "many": "(?:有?(?:多少|几)[个位名座]?)",
    "stones": "(?:灵石|钱|(?:spirit )?stones)",
}
# Words that change nothing: before a sentence, and in English anywhere.
_BEFORE = "[你您]好,?|请问?|麻烦|帮我|我想(?:知道)?|告诉我|那么?|当前|现在|目前|我们|青云宗|宗门"
COURTESY = r"(?i)\b(?:please|the|(?:can|could) you|(?:tell )?me|are there|do we have)\b|[\"“”《》]"


def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern in any case, with spaces needed only between Latin words."""
    spaced = re.sub(r" (?!\])", "(?: |(?<![a-z0-9])|(?![a-z0-9]))", pattern)
    return re.compile(spaced, re.I)


SENTENCES = [
    (kind, compiled(f"(?:{_BEFORE}){{0,4}}(?:{sentence.format(**_PARTS)})(?:[呢吧啊呀]|,?谢谢)?"))
    for kind, sentence in (line.split(maxsplit=1) for line in _SENTENCES.strip().splitlines())
]
