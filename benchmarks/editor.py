"""How soon the editor answers an edit: a region of a task moves a centimetre at a time.

python benchmarks/editor.py TASK ...
"""

import copy
import json
import statistics
import sys
import threading
import time
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np

from ltl_rl_planner.editor.document import Document
from ltl_rl_planner.editor.server import Server
from ltl_rl_planner.editor.workbench import Workbench


def answer_times(task, edits=6):
    with Server(Workbench(document := Document(Path(task), None, ""))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        draft = copy.deepcopy(document.saved)
        region = next(each for each in draft["regions"].values() if "polygon" in each)
        for revision in range(1, edits + 1):
            region["polygon"] = (np.array(region["polygon"]) + 0.01).tolist()
            body, began = json.dumps({"draft": draft, "revision": revision}).encode(), time.perf_counter()
            with urlopen(Request(f"{server.url}check", body, {"Content-Type": "application/json"})) as reply:
                assert "sentences" in (answer := json.load(reply)), answer
            yield time.perf_counter() - began
        server.shutdown()


if __name__ == "__main__":
    for task in sys.argv[1:]:
        first, *later = answer_times(task)
        print(
            f"{task}: {first:.2f} s on opening, then {statistics.median(later):.2f} s, and {max(later):.2f} s at most"
        )
