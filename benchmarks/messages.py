"""Time HL7 messages, and the access log on a long trail. A benchmark, not a test.

python -m benchmarks.messages
"""

import io
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import insert, update

from screening.admin.access_log import print_access_log
from screening.delivery.messages import send_messages
from screening.nightly import job
from screening.outcome.record import ModelProvenance
from screening.runtime import model
from screening.store import tables
from screening.store.choice import Choice
from screening.store.database import Database
from tests.support.record_system import RecordSystem
from tests.support.shapes import THRESHOLDS
from tests.support.site import EditablePacs, Site

STUDIES, LISTS = 30, 100_000


def cpu_ms(function, *arguments):
    """Of this thread alone, so without the receiver's."""
    started = time.thread_time()
    function(*arguments)
    return 1000 * (time.thread_time() - started)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, EditablePacs() as pacs, RecordSystem() as receiver:
        site = Site(Path(folder), pacs)
        site.configure(hl7=receiver.settings)
        for number in range(STUDIES):
            site.add(left="glaucoma", patient_id=f"P{number}")
        provenance = ModelProvenance(site.analyzer.model_name, site.analyzer.model_hash, THRESHOLDS)
        with (
            patch.object(model, "load_analyzer", return_value=site.analyzer),
            patch.object(job, "active_provenance", return_value=provenance),
        ):
            site.run()
        with Database(site.settings) as database:
            for pdf in (False, True):
                site.configure(hl7={"pdf": pdf})
                site.execute(update(tables.outbox).values(state=tables.ObjectState.UNSENT))
                each = cpu_ms(send_messages, database, site.settings) / STUDIES
                print(f"Loading, building, sending and recording a message, pdf = {pdf}: {each:.1f} ms")
            with database.writing() as connection:
                for first in range(LISTS):
                    detail = {"studies": [*range(first, first + 100)]}
                    connection.execute(insert(tables.audit), {"actor": "a", "action": "list_viewed", "detail": detail})
        taken = cpu_ms(print_access_log, site.settings, Choice(patient_id="P0"), True, io.StringIO())
        print(f"The access log among {LISTS} lists of 100 studies: {taken:.0f} ms")
