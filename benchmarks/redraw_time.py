"""Time a correction through the real page, on the demo's site. A benchmark, not a test.

python -m benchmarks.redraw_time
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.browser import SCREENING, add_reader, chromium, log_in, review_server, settle

ROUNDS = 20


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main(folder):
    subprocess.run([SCREENING, "demo", "--out", folder], check=True, capture_output=True)
    add_reader(folder / "screening.toml")
    with (
        review_server(folder / "screening.toml", {**os.environ, "SCREENING_REVIEW__PORT": "0"}) as (address, server),
        chromium() as browser,
    ):
        page = browser.new_page()
        log_in(page, address)
        page.locator("tbody a").first.click()
        handle, waits = page.locator(".active circle.cup").nth(1), []
        handle.wait_for()
        before = cpu_seconds(server)
        for _ in range(ROUNDS):
            handle.hover()
            box = handle.bounding_box()
            page.mouse.down()
            page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 2.5)
            start = time.perf_counter()
            page.mouse.up()
            settle(page)
            waits.append(time.perf_counter() - start)
        assert page.locator(".active .corrected").is_visible()
        print(f"The server's CPU time for a redraw: {(cpu_seconds(server) - before) / ROUNDS * 1000:.0f} ms")
        print(f"From letting go to the new outline: median {statistics.median(waits) * 1000:.0f} ms by the clock")
        print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
