"""What comparing a real Orthanc with the ledger costs: on a night with nothing new, and on a busy one.

python -m benchmarks.search FOLDER

FOLDER keeps the Orthanc for the next time: 5,000 studies of two tiny photographs, 20 to a day. Only the search is
real. The studies that it finds are then marked as done, since screening them would take far longer.
"""

import argparse
import io
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

from sqlalchemy import delete, select, update

from screening.nightly import job
from screening.nightly.access import RunContext
from screening.nightly.request import Request
from screening.nightly.search.reconcile import reconcile
from screening.pacs.dimse.archive import DimseArchive
from screening.pacs.web.endpoint import Endpoint
from screening.store import tables
from screening.store.choice import Choice
from screening.store.database import Database
from tests.pacs.studies import photograph
from tests.support.orthanc import Orthanc
from tests.support.servers import file_bytes
from tests.support.site import Site

STUDIES, A_DAY, BUSY = 5000, 20, 500
NIGHTS = 5
"""One round of slices."""


def fill(orthanc):
    dataset = photograph()
    for first in range(0, STUDIES, 100):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as files:
            for study in range(first + 1, first + 101):
                day = date.today() - timedelta((study - 1) // A_DAY)
                dataset.update({"PatientID": f"MRN{study:05}", "StudyDate": f"{day:%Y%m%d}"})
                dataset.update({"StudyInstanceUID": f"2.25.{study}", "SeriesInstanceUID": f"2.25.{study}.1"})
                for number, eye in enumerate("RL", 1):
                    dataset.update({"SOPInstanceUID": f"2.25.{study}.1.{number}", "ImageLaterality": eye})
                    files.writestr(dataset.SOPInstanceUID, file_bytes(dataset))
        orthanc.upload(buffer.getvalue())


def search(site, since=None):
    """Returns the queries made, the seconds taken, and the number of photographs found."""
    settings = site.settings
    request = (DimseArchive, "search") if settings.pacs.protocol == "c-get" else (Endpoint, "request")
    with Database(settings) as database, database.exclusively():
        plan = job.plan_search(database, settings, Request(Choice(since=since)))
        context = RunContext(settings, job.active_provenance(settings), tables.now(), datetime.max)
        with patch.object(*request, autospec=True, side_effect=getattr(*request)) as spy:
            seconds = reconcile(context, plan).times["search_s"]
        with database.writing() as connection:
            waiting = update(tables.instances).where(tables.instances.c.state == "pending")
            found = connection.execute(waiting.values(state="done")).rowcount
            connection.execute(update(tables.studies).values(due=False))
    return spy.call_count, seconds, found


def command(site):
    """The seconds that `screening run` takes, by the clock and of CPU time."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    program = Path(sys.executable).with_name("screening")
    ended = subprocess.run([program, "run", "--config", site.config], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert b"Nothing new" in ended.stdout
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(orthanc, protocol, folder):
    site = Site(folder, orthanc)
    site.configure(pacs=orthanc.settings_for(protocol).model_dump(mode="json", exclude_defaults=True))
    queries, seconds, found = search(site, since=date(2000, 1, 1))
    print(f"{protocol}, the first search: {found} photographs, {queries} queries, {seconds:.1f} s")

    most = max(search(site)[0] for _ in range(NIGHTS))
    clock, cpu = zip(*(command(site) for _ in range(NIGHTS)), strict=True)
    print(f"  nothing new: at most {most} queries; the command {median(clock):.2f} s ({median(cpu):.2f} s of CPU)")

    newest = select(tables.studies.c.id).order_by(tables.studies.c.study_date.desc()).limit(BUSY)
    site.execute(delete(tables.listings).where(tables.listings.c.study_id.in_(newest)))
    site.execute(delete(tables.studies).where(tables.studies.c.id.in_(newest)))
    site.execute(update(tables.site).values(slice_end=None))
    queries, seconds, found = search(site)
    print(f"  a busy night: {found} photographs, {queries} queries, {1000 * seconds / found:.1f} ms a photograph")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    server = Orthanc()
    server.kept_folder = parser.parse_args().folder
    is_new = not server.kept_folder.exists()
    server.kept_folder.mkdir(exist_ok=True)
    with server:
        if is_new:
            fill(server)
        for name in ("c-get", "dicomweb"):
            with tempfile.TemporaryDirectory() as temporary:
                measure(server, name, Path(temporary))
