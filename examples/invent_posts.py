"""Write posts.jsonl: synthetic posts about an invented city's transport, with drift built in.

Over the year each class's old expressions give way to new ones. The posts show how tadcli is
used. They are no evidence of how well it works.

Usage: invent_posts.py [NUMBER-OF-POSTS]
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta

POSTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
EXPRESSIONS = {  # the old ones, and the new ones
    "complaint": (
        "late again|so crowded|broken heating|cancelled without warning|filthy seats|rude staff",
        "ghosted us|total meltdown|#strandedclub|app crashed|surge fares|doors jammed",
    ),
    "praise": (
        "right on time|lovely driver|spotless inside|smooth ride|plenty of room|great value",
        "chef's kiss|whisper quiet|#glowup|instant boarding|free charging|absolute gem",
    ),
    "question": (
        "does anyone know|which platform|where do I buy|what time|is there a map|how much is it",
        "any tips|wondering whether|#askriders|wallet setup|confused by zones|pointers welcome",
    ),
}
SUBJECTS = (
    "the harbour bus|the night train|route 12|the airport coach|the old ferry|the market shuttle",
    "the new tram|the cable car|the river taxi|the rental scooter|the orbital line|the bike hub",
)
ASIDES = (
    "this morning|tonight|on my way to work|in the rain|after the match|with the kids|🚌|🙂|@USER"
)

rng = random.Random(0)


def pick(old_and_new: tuple[str, str], progress: float) -> str:
    share_of_new = min(0.95, max(0.0, 1.9 * (progress - 0.38)))
    return rng.choice(old_and_new[rng.random() < share_of_new].split("|"))


for number in range(POSTS):
    progress, label = number / POSTS, rng.choice(list(EXPRESSIONS))
    meant = [label if rng.random() < 0.9 else rng.choice(list(EXPRESSIONS)) for _ in range(2)]
    parts = [pick(EXPRESSIONS[kind], progress) for kind in meant]
    parts += [pick(SUBJECTS, progress), *rng.sample(ASIDES.split("|"), 2)]
    rng.shuffle(parts)
    time = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=round(progress * 525_600))
    post = {
        "id": f"p{number}",
        "text": ", ".join(dict.fromkeys(parts)),
        "created_at": f"{time:%Y-%m-%dT%H:%M:%SZ}",
        "label": label,
    }
    print(json.dumps(post, ensure_ascii=False))
