"""The real command against a real Orthanc, with seeded faults; afterwards everything must have happened exactly once.

python -m tests.nightly.fault_run --studies 1000 --kills 50 [--postgresql]
"""

import argparse
import io
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

from PIL import Image
from sqlalchemy import func, select

from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.errors import ScreeningError
from screening.results import Eye
from screening.store import tables
from screening.store.database import Database
from tests.support.orthanc import Orthanc
from tests.support.postgres import Postgres
from tests.support.site import PATIENT_ID, TODAY, Site, visit

KILLS = ("kill_all", "kill_parent", "kill_worker", "kill_early")
OTHER_FAULTS = ("second_run", "restart_pacs", "stall_pacs", "fill_disk")
PATIENCE = 600
STUDIES_A_DAY = 16


class FaultRun:
    def __init__(self, folder, orthanc, postgres, seed):
        self.orthanc, self.postgres, self.random = orthanc, postgres, random.Random(seed)
        self.site = Site(folder, orthanc, postgres and postgres.emptied())
        self.site.configure(
            send={"pdf": True},
            run={"batch_size": 3, "retry_wait_s": 1},
            pacs={"timeout_s": 5, "undated_search_limit": 0},
        )
        self.process, self.logs, self.faults = None, [], Counter()
        self.studies, self.instances, self.first_day = set(), set(), TODAY
        buffer = io.BytesIO()
        Image.fromarray(sample_photograph()).resize((480, 480)).save(buffer, "JPEG")
        self.jpeg = buffer.getvalue()

    def add_day(self, studies):
        """Each run is given one day's studies, so that it is soon past its search. Every tenth has both eyes."""
        self.first_day -= timedelta(days=1)
        for number in range(len(self.studies), len(self.studies) + studies):
            identity = visit(f"{PATIENT_ID}-{number}", self.first_day)
            datasets = [wrap_photograph(self.jpeg, identity, eye) for eye in [*Eye][number % 10 > 0 :]]
            self.orthanc.upload(*datasets)
            self.studies.add(identity.study_uid)
            self.instances |= {dataset.SOPInstanceUID for dataset in datasets}

    def launch(self, *options):
        command = [Path(sys.executable).with_name("screening"), "run", "--config", self.site.config, *options]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)

    def start(self):
        self.wait()
        self.add_day(STUDIES_A_DAY)
        self.process = self.launch("--since", str(self.first_day), "--until", str(self.first_day))

    def wait(self):
        """The output ends only when the workers, which share it, have ended too."""
        if self.process:
            self.logs.append(self.process.communicate(timeout=PATIENCE)[0].decode())
            self.process = None

    def progress(self):
        with suppress(ScreeningError), Database(self.site.settings) as database:
            database.require_current()
            with database.reading() as connection:
                return connection.scalar(select(func.count()).select_from(tables.photographs))
        return 0

    def reach_work(self):
        """Returns the worker's process id, at a random moment after it has stored a result."""
        for _ in range(8):
            if not self.process or self.process.poll() is not None:
                self.start()
            before = self.progress()
            while self.process.poll() is None and self.progress() == before:
                time.sleep(0.2)
            time.sleep(self.random.uniform(0, 0.6))
            with suppress(OSError, StopIteration):
                threads = Path(f"/proc/{self.process.pid}/task").iterdir()
                children = [pid for thread in threads for pid in (thread / "children").read_text().split()]
                return next(int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes())
        raise AssertionError(f"No run gets as far as a result: {self.logs[-1]}")

    def inject(self, fault):
        while True:
            with suppress(ProcessLookupError):
                if getattr(self, fault)() is not False:
                    self.faults[fault] += 1
                    return

    def _killed(self):
        process = self.process
        self.wait()
        return process.returncode == -signal.SIGKILL

    def kill_all(self):
        self.reach_work()
        os.killpg(self.process.pid, signal.SIGKILL)
        return self._killed()

    def kill_parent(self):
        self.reach_work()
        self.process.kill()
        return self._killed()

    def kill_worker(self):
        os.kill(self.reach_work(), signal.SIGKILL)

    def kill_early(self):
        """While it starts, migrates or searches."""
        self.start()
        time.sleep(self.random.uniform(0.5, 6))
        os.killpg(self.process.pid, signal.SIGKILL)
        return self._killed()

    def second_run(self):
        self.reach_work()
        # Held still, so that it cannot finish before the second has started.
        self.process.send_signal(signal.SIGSTOP)
        if self.process.poll() is not None:
            return False
        second = self.launch()
        output = second.communicate(timeout=PATIENCE)[0].decode()
        self.process.send_signal(signal.SIGCONT)
        assert second.returncode == 1 and "Another run" in output, output
        return True

    def restart_pacs(self):
        self.reach_work()
        self.orthanc.restart()

    def stall_pacs(self):
        self.reach_work()
        self.orthanc._process.send_signal(signal.SIGSTOP)
        time.sleep(8)
        self.orthanc._process.send_signal(signal.SIGCONT)

    def fill_disk(self):
        """From now on, no write of this run to any file succeeds."""
        for pid in (self.reach_work(), self.process.pid):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
        self.wait()

    def restart_database(self):
        self.reach_work()
        self.postgres.restart()

    def finish(self):
        self.wait()
        last = self.process = self.launch("--since", str(self.first_day))
        self.wait()
        assert last.returncode == 0, self.logs[-1]

    def verify(self):
        site, output = self.site, "".join(self.logs)
        assert "Traceback" not in output and "Testperson" not in output and PATIENT_ID not in output, output
        ledger = site.table(tables.instances)
        assert sorted(row.instance_uid for row in ledger) == sorted(self.instances)
        assert {(row.state, row.tries) for row in ledger} == {("done", 0)}
        assert sorted(row["instance_uid"] for row in site.rows(history=True)) == sorted(self.instances)
        documents = [each for each in self.orthanc.datasets if each.Modality == "DOC"]
        assert sorted(each.StudyInstanceUID for each in documents) == sorted(self.studies)
        sent = [each.EncapsulatedDocument[: each.EncapsulatedDocumentLength] for each in documents]
        assert sorted(sent) == sorted(path.read_bytes() for path in site.files)
        assert [row.state for row in site.table(tables.outbox)] == ["sent"] * len(self.studies)
        runs = Counter(row.state for row in site.table(tables.runs))
        return {"studies": len(self.studies), "instances": len(ledger), "faults": {**self.faults}, "runs": {**runs}}

    def close(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.wait()


def fault_run(folder, studies, kills, others, postgres=None, seed=0):
    """With at least so many studies. `others` is how often each fault that is no kill happens."""
    faults = [KILLS[number % len(KILLS)] for number in range(kills)]
    faults += [*OTHER_FAULTS, *(["restart_database"] if postgres else [])] * others
    with ExitStack() as stack:
        run = FaultRun(folder, stack.enter_context(Orthanc()), postgres, seed)
        stack.callback(run.close)
        run.random.shuffle(faults)
        for fault in faults:
            run.inject(fault)
        run.add_day(max(0, studies - len(run.studies)))
        run.finish()
        return run.verify()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--studies", 1000), ("--kills", 50), ("--others", 3), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--postgresql", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as servers:
        server = servers.enter_context(Postgres()) if given.postgresql else None
        print(fault_run(Path(temporary), given.studies, given.kills, given.others, server, given.seed))
