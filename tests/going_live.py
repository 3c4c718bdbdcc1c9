"""Follows docs/going-live.md with the `fastrec` that is on the PATH, in the current folder.

It needs only the standard library and curl, so that it can check a clean install.
"""

import json
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "going-live.md").read_text()
GOODS = ["milk", "bread", "pasta", "pesto", "eggs", "bacon", "tea", "jam", "rice", "beans"]
PATIENCE = 180  # seconds


def export(day, goods):
    draw, when = random.Random(day), date(2024, 3, 1) + timedelta(day)
    lines = ["order_id,customer_id,date,item,name"]
    for order in range(100 * day, 100 * day + 40):
        customer = f"{draw.randrange(100, 140):05}"
        lines += [f"{order},{customer},{when},{i},{i.title()}" for i in draw.sample(goods, 4)]
    Path(f"exports/{when}.csv").write_text("\n".join(lines))


def shell(commands):
    done = subprocess.run(["bash", "-ec", commands], stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, Path("serve.log").read_text()
        time.sleep(0.1)
    return result


def main():
    check, fit, serve, ask = re.findall(r"^```bash\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    nightly = re.search(r"^30 3 .*/bin/(fastrec .*)", PAGE, re.MULTILINE)[1]
    shown = json.loads(re.search(r"^```json\n(.*)", PAGE, re.MULTILINE)[1])
    Path("exports").mkdir()
    for day in range(20):
        export(day, GOODS)
    Path("stock.csv").write_text("item\npasta\nbread\nlemons\n")
    shell(check + fit)
    with Path("serve.log").open("w") as log:
        command = ["bash", "-c", "exec " + serve.replace("8000", "0")]
        server = subprocess.Popen(command, stderr=log, start_new_session=True)
    try:
        url = eventually(lambda: re.search(r"http://\S+", Path("serve.log").read_text()))[0]
        ask = ask.replace("http://127.0.0.1:8000", url)
        answer = json.loads(shell(ask))
        assert answer["names"] == ["Bread"]
        assert answer.keys() == shown.keys()
        assert "<title>fastrec" in shell(f"curl -sf {url}/")

        export(20, [*GOODS, "lemons"])
        shell(nightly)
        eventually(lambda: set(json.loads(shell(ask))["items"]) == {"bread", "lemons"})
        server.terminate()
        assert server.wait(PATIENCE) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)


if __name__ == "__main__":
    os.environ.pop("FASTREC_TOKEN", None)
    os.environ["no_proxy"] = "127.0.0.1"
    main()
