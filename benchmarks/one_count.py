"""Print the seconds of each warm `count` of one phrase. Any release can run this."""

import json
import sys
import time
from pathlib import Path

import mwedist

index = mwedist.Index(sys.argv[1])
warm_up_phrases, phrases = (Path(name).read_text("utf-8").splitlines() for name in sys.argv[2:4])
mwedist.score(warm_up_phrases, index)
seconds = []
for phrase in warm_up_phrases[:500] + phrases:
    start = time.perf_counter()
    mwedist.count(phrase, index)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds[-len(phrases) :]))
