"""The fixed texts. Both releases get the same ones within a run, so they may change between versions of inferfleet."""

from __future__ import annotations

import random

ENGLISH = """\
The ferry to the northern islands leaves at six, and in winter that means boarding in the dark. Most of the passengers \
are teachers, nurses and builders who make the crossing every week. They know which seats are warm and which windows \
rattle, and they are usually asleep before the harbour wall has slipped out of sight.

Nobody planned the timetable. It grew out of the tides, the opening hours of the fish market, and an old promise that \
the post would arrive before noon. When the council proposed a later departure in 1987, it received four hundred \
letters from a population of nine hundred people, and the idea was never mentioned again.

The engine room is the only place on board where it is never cold. Two diesel engines stand side by side, each about \
the size of a small car, and the engineer walks between them with a rag in one hand. She says that gauges are useful \
for writing reports, but that a failing bearing can be heard three days before any needle moves.

Halfway across, the boat passes a rock with a lighthouse on it. Its lamp once burned whale oil, then paraffin, and now \
runs on a battery that a few solar panels keep charged. The last keeper grew potatoes in soil that he had carried up \
the steps in buckets, and visitors can still see the low wall that sheltered them from the spray.

Why do people stay in a place that is so hard to reach? Ask ten islanders and you will hear about the quiet, the \
school with eleven pupils, or a house that no one else would buy. Ask them again in February, after the third \
cancelled sailing in a row, and they will tell you that they have been wondering the same thing.

By half past eight the sky has turned grey, and the first pier comes into view. A tractor is waiting for the cargo: \
twelve crates of milk, a washing machine, a box of library books, and a replacement part for the only petrol pump. \
Unloading takes twenty minutes, after which the ramp goes up and the ferry turns towards the next island.
"""

CHINESE = """\
山脚下的小镇只有一条主街，街的尽头是一家开了四十多年的面馆。每天清晨五点，老板就起来和面、烧水，等第一班长途汽车进站的时候，汤已经熬好了。

镇上的人大多种茶。清明前后是一年里最忙的日子，嫩芽必须在露水干了以后采下来，当天就要炒完，否则香气会差很多。年轻人觉得机器更快，老人却坚持用手去试锅里的温度。

去年夏天下了一场大雨，河水冲坏了通往县城的石桥。修桥用了三个月，孩子们只好绕远路去上学，每天要多走四公里。新桥通车那天，学校放了半天假，大家都跑到桥上去看热闹。

为什么同一座山上的茶，味道会不一样？农技站的人解释说，海拔每升高一百米，气温大约下降零点六度，叶子长得慢，积累的物质就多。此外，土壤、坡向和雾气也都有影响。

图书室在邮局的二楼，一共有两千多本书，借得最多的是菜谱和武侠小说。管理员从来不催人还书，她说镇子就这么大，书总会自己走回来的。

到了冬天，游客少了，街上安静下来。人们修理农具，算一算这一年的收入，再商量明年要不要把东边那片荒坡也种上。晚上八点以后，只有面馆的灯还亮着。
"""

CODE = '''\
def read_orders(path):
    """Return the rows of a CSV file, with the quantities as numbers."""
    with open(path, newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    for row in rows:
        row["quantity"] = int(row["quantity"])
    return rows

class Shelf:
    def __init__(self, capacity):
        self.capacity = capacity
        self.items = {}

    def add(self, name, quantity):
        if sum(self.items.values()) + quantity > self.capacity:
            raise ValueError(f"no room for {quantity} of {name}")
        self.items[name] = self.items.get(name, 0) + quantity

SELECT customer_id, COUNT(*) AS orders, SUM(price * quantity) AS total
FROM order_lines
WHERE shipped_at >= '2021-03-01' AND status <> 'returned'
GROUP BY customer_id
HAVING COUNT(*) > 2
ORDER BY total DESC;

static int first_at_least(const int *values, int count, int wanted) {
    int low = 0, high = count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (values[middle] < wanted) low = middle + 1;
        else high = middle;
    }
    return low;
}

function groupByDay(events) {
  const days = new Map();
  for (const event of events) {
    const day = event.time.slice(0, 10);
    days.set(day, [...(days.get(day) ?? []), event]);
  }
  return days;
}

{"warehouse": "east", "open": true, "shelves": [{"id": 17, "capacity": 240}, {"id": 18, "capacity": 96}]}
'''

EACH = (ENGLISH, CHINESE, CODE)
ROUNDS = 5


def mixed() -> str:
    """All the paragraphs, several times in other orders. To predict a repeat, attention must reach far back."""
    paragraphs = [paragraph.strip("\n") for text in EACH for paragraph in text.split("\n\n")]
    shuffler = random.Random(0)
    return "\n\n".join(one for _ in range(ROUNDS) for one in shuffler.sample(paragraphs, len(paragraphs)))
