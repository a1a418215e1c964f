"""CPU time to draw a study report. Run with `python -m benchmarks.report_time`."""

import statistics
import time

from screening.report.study import render_study_report
from screening.settings.report import ReportSettings
from tests.report.cases import CASES

REPEATS = 40


def main():
    settings = ReportSettings()
    for name in ("refer", "trend", "crowded"):
        report, times = CASES[name](), []
        for _ in range(REPEATS):
            start = time.process_time()
            pdf = render_study_report(report, settings)
            times.append(time.process_time() - start)
        print(f"{name}: {1000 * statistics.median(times):.1f} ms, {len(pdf) / 1000:.0f} kB")


if __name__ == "__main__":
    main()
