"""A large roster, and timed lookups in it."""

import random
import time
from typing import Any

from django.contrib.auth.models import User

from agent import ToolFailed, XiuxianAgentContext
from agent.providers import Provider
from agent.questions import CallState, NeedsAnswer
from agent.run import Request, Run
from agent.testing import ScriptedModel
from benchmarks.inside.seed import analyze
from chatproject.sect.assistant import assistant, cultivators
from chatproject.sect.models import REALMS, Cultivator, Peak

# Commonest first. They are drawn with falling weights, so that namesakes abound as in life.
SURNAMES = [
    *"王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余",
    *"于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷",
    *("欧阳", "上官", "司马", "诸葛", "慕容"),
]
GIVEN = (
    "伟华明文国玉英建芳军平志海丽红秀云春林晓小金永德敏成荣东强龙辉峰杰梅兰庆静宇飞凤"
    "清天子雪青玄风月星辰羽灵若思雨寒秋霜剑尘逸轩墨瑶婉长无心远山川松竹鹤鸿岚霄语诗安宁"
)
# The kind, the query, and what must come of it.
CASES = [
    ("exact, unique", "王五", "row"),
    ("exact, with namesakes", "张伟", "cards"),
    ("id", "U022", "row"),
    ("part of a name", "青云", "cards"),
    ("traditional characters", "張偉", "cards"),
    ("pinyin", "zhangwei", "cards"),
    ("no match", "东方不败", "nothing"),
]


def grow(total: int) -> None:
    chance, peaks = random.Random(0), list(Peak.objects.all())
    count = total - Cultivator.objects.count()
    surnames = chance.choices(SURNAMES, [1 / (rank + 4) for rank in range(len(SURNAMES))], k=count)
    rows = (
        Cultivator(
            id=f"B{number:06}",
            name=surname + "".join(chance.sample(GIVEN, 1 if chance.random() < 0.15 else 2)),
            peak=chance.choice(peaks),
            realm=chance.choice(REALMS),
            root_element=chance.choice("金木水火土"),
        )
        for number, surname in enumerate(surnames)
    )
    Cultivator.objects.bulk_create(rows, batch_size=2000)
    analyze()


def time_lookups(username: str, calls: int) -> list[dict[str, Any]]:
    results = []
    for kind, query, expected in CASES:
        times = []
        for _ in range(calls):
            context = _new_context(username)
            start = time.perf_counter()
            outcome, matches = _find(context, query)
            times.append((time.perf_counter() - start) * 1000)
            if outcome != expected:
                raise SystemExit(f"{query} gave {outcome}, but should give {expected}.")
        results.append({"kind": kind, "query": query, "matches": matches, "ms": times})
    return results


def _new_context(username: str) -> XiuxianAgentContext:
    def ignore(_: object) -> None: ...

    # As in a new turn, the user's permissions are not cached yet.
    request = Request("benchmark", User.objects.get(username=username), "")
    run = Run(assistant, Provider(ScriptedModel()), request, ignore, ignore)
    return XiuxianAgentContext(run, "find_cultivator", "call", CallState(), ignore)


def _find(context: XiuxianAgentContext, query: str) -> tuple[str, int]:
    [find] = [tool for tool in cultivators.tools if tool.name == context.tool]
    try:
        find(context, query)
    except NeedsAnswer as asked:
        return "cards", asked.question.total
    except ToolFailed:
        return "nothing", 0
    return "row", 1
