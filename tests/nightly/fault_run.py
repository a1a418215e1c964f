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
from datetime import date
from pathlib import Path

from PIL import Image
from sqlalchemy import func, select, update

from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.errors import ScreeningError
from screening.nightly.search.rules import MOST_WITHDRAWN
from screening.results import Eye
from screening.store import tables
from screening.store.database import Database
from tests.support.orthanc import Orthanc
from tests.support.postgres import Postgres
from tests.support.site import PATIENT_ID, Site, days_ago, visit

KILLS = ("kill_all", "kill_parent", "kill_worker", "kill_early")
OTHER_FAULTS = ("second_run", "restart_pacs", "stall_pacs", "fill_disk")
PATIENCE = 600
STUDIES_A_DAY = 16
WRONG_DAYS = (None, date(2000, 1, 1), days_ago(100), days_ago(365), days_ago(-365))


class FaultRun:
    def __init__(self, folder, orthanc, postgres, seed):
        self.orthanc, self.postgres, self.random = orthanc, postgres, random.Random(seed)
        self.site = Site(folder, orthanc, postgres and postgres.emptied())
        self.site.configure(
            send={"pdf": True},
            run={"batch_size": 3, "retry_wait_s": 1},
            pacs={"timeout_s": 5},
        )
        self.process, self.logs, self.faults = None, [], Counter()
        self.studies, self.deleted, self.days = {}, {}, 0
        self.corrected, self.changes = set(), Counter()
        assert self.site.run().good
        buffer = io.BytesIO()
        Image.fromarray(sample_photograph()).resize((480, 480)).save(buffer, "JPEG")
        self.jpeg = buffer.getvalue()

    def add_day(self, studies):
        """Each run is given a day's studies. Every tenth has both eyes, and every eighth a wrong date or none."""
        self.days += 1
        first = len(self.studies) + len(self.deleted)
        for number in range(first, first + studies):
            is_misdated = number % 8 == 7 and number < first + STUDIES_A_DAY
            day = self.random.choice(WRONG_DAYS) if is_misdated else days_ago(self.days % 7)
            self.changes["misdated"] += is_misdated
            identity = visit(f"{PATIENT_ID}-{number}", day)
            datasets = [wrap_photograph(self.jpeg, identity, eye) for eye in [*Eye][number % 10 > 0 :]]
            self.orthanc.upload(*datasets)
            self.studies[identity.study_uid] = datasets

    def change_archive(self):
        """Correct the patient of one study whose PDF has been sent, under the same UIDs, and delete another."""
        with Database(self.site.settings) as database, database.reading() as connection:
            sent = select(tables.studies.c.study_uid).join(tables.outbox).where(tables.outbox.c.state == "sent")
            untouched = self.studies.keys() - self.corrected
            candidates = sorted(untouched.intersection(connection.scalars(sent)))
        if len(candidates) < 2 or len(self.deleted) >= MOST_WITHDRAWN:
            return
        corrected, deleted = self.random.sample(candidates, 2)
        for study_uid in (corrected, deleted):
            self.orthanc.delete_study(study_uid)
        for dataset in self.studies[corrected]:
            dataset.PatientID += "-TRUE"
            self.orthanc.upload(dataset)
        self.corrected.add(corrected)
        self.deleted[deleted] = self.studies.pop(deleted)
        self.changes.update(["corrected", "deleted"])

    def launch(self, *options):
        command = [Path(sys.executable).with_name("screening"), "run", "--config", self.site.config, *options]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)

    def start(self):
        self.wait()
        self.add_day(STUDIES_A_DAY)
        self.change_archive()
        self.process = self.launch()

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
        self.change_archive()
        # As if a week had passed, so that an archive of any size is listed whole.
        self.site.execute(update(tables.site).values(listed_whole=days_ago(7)))
        last = self.process = self.launch()
        self.wait()
        assert last.returncode == 0, self.logs[-1]

    def verify(self):
        site, output = self.site, "".join(self.logs)
        assert "Traceback" not in output and "Testperson" not in output and PATIENT_ID not in output, output
        ledger, held = site.table(tables.instances), [each for study in self.studies.values() for each in study]
        gone = [each.SOPInstanceUID for study in self.deleted.values() for each in study]
        states = [*((each.SOPInstanceUID, "done", 0) for each in held), *((uid, "withdrawn", 0) for uid in gone)]
        assert sorted((row.instance_uid, row.state, row.tries) for row in ledger) == sorted(states)
        results = sorted(
            (row["instance_uid"], row["patient_id"])
            for row in site.rows(history=True)
            if row["instance_uid"] not in gone
        )
        assert results == sorted((each.SOPInstanceUID, each.PatientID) for each in held)
        documents = [each for each in self.orthanc.datasets if each.Modality == "DOC"]
        assert sorted((each.StudyInstanceUID, each.PatientID) for each in documents) == sorted(
            (uid, study[0].PatientID) for uid, study in self.studies.items()
        )
        sent = [each.EncapsulatedDocument[: each.EncapsulatedDocumentLength] for each in documents]
        assert sorted(sent) == sorted(path.read_bytes() for path in site.files)
        assert [row.state for row in site.table(tables.outbox)] == ["sent"] * (
            len(self.studies) + len(self.corrected) + len(self.deleted)
        )
        runs = Counter(row.state for row in site.table(tables.runs))
        return {
            "studies": len(self.studies),
            "instances": len(held),
            "faults": {**self.faults, **self.changes},
            "runs": {**runs},
        }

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
