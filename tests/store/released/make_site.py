"""Make `site.json.xz`: a site of made-up patients as revision 0001's code stored it.

Run this in a checkout of commit a6fe3be, whose modules it imports:

    PYTHONPATH=. python PATH/TO/make_site.py PATH/TO/site.json.xz
"""

import base64
import json
import lzma
import sqlite3
import sys
import tempfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from screening.operations.erase import erase_studies
from screening.operations.worklist import acknowledge_entries, rewrite_list

from screening.nightly import job, model
from screening.results import Eye
from screening.store.choice import Choice
from screening.store.photographs import Judge
from tests.support import reading
from tests.support.scripted_pacs import answer
from tests.support.shapes import THRESHOLDS, measured
from tests.support.site import ColourAnalyzer, EditablePacs, Site, days_ago, photograph, visit


class WideLeftCups(ColourAnalyzer):
    def _result(self, photograph):
        return measured(photograph.eye, 0.62 if photograph.eye == Eye.LEFT else 0.4, frame=1, quality=0.9)


def fill(site, reader):
    def add(patient, *eyes, **identity):
        return site.add(*eyes, patient_id=patient, patient_name=f"Test^{patient}", **identity)

    def acknowledge(study):
        acknowledge_entries(site.settings, [], Choice(study_uids=(study.study_uid,)), False, print)

    site.configure(send={"pdf": True, "sr": True, "seg": True})
    add("clear"), add("retake", "healthy", "blurred"), add("erased", "cupped", day=days_ago(1))
    add("trend", day=days_ago(5)), add("trend", "healthy", "cupped")
    add("erased", day=days_ago(2))
    names = ("acknowledged", "corrected", "confirmed", "overridden")
    acknowledged, corrected, confirmed, overridden = (add(name, "healthy", "cupped") for name in names)
    lapsed, earlier, mixed, failed = map(add, ("lapsed", "earlier", "mixed", "failed"))
    site.pacs.add(removed := photograph(earlier, Eye.LEFT, "cupped"))
    site.pacs.add(photograph(replace(visit("stray"), study_uid=mixed.study_uid), Eye.LEFT, "cupped"))
    broken = photograph(failed, Eye.LEFT)
    broken.Rows = 5000
    site.pacs.add(broken)
    site.run()

    acknowledge(acknowledged)
    erase_studies(site.settings, Choice(patient_id="erased"), print)
    visitor = reader()
    visitor.sign(corrected, "no_referral", left=0.45)
    visitor.sign(overridden, "no_referral", "A large disc.")
    visitor.sign(lapsed, "refer", "A haemorrhage.")
    site.pacs.add(photograph(lapsed, Eye.LEFT))
    site.pacs.remove(removed)
    site.run("refresh", study_uids=(earlier.study_uid,))

    # One of these objects is built and refused, and the others are only planned.
    site.pacs.on_store, site.analyzer = answer(0xA700), WideLeftCups()
    add("unsent")
    site.run()
    visitor.sign(confirmed, "refer")
    rewrite_list(site.settings)


def encoded(value):
    return {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value


def dump(site):
    connection = sqlite3.connect(site.settings.data_dir / "screening.sqlite")
    connection.row_factory = lambda cursor, row: {
        column[0]: encoded(value) for column, value in zip(cursor.description, row, strict=True)
    }
    names = [row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    files = []
    for dataset in site.pacs.datasets:
        if dataset.Modality == "OP":
            dataset.save_as(file := BytesIO(), enforce_file_format=True)
            files.append(encoded(file.getvalue()))
    tables = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    return {"tables": tables, "photographs": files, "export": site.rows(), "list": reading.listed(site)}


with tempfile.TemporaryDirectory() as folder, EditablePacs() as pacs, pytest.MonkeyPatch.context() as patch:
    made = Site(Path(folder), pacs)
    patch.setattr(model, "load_analyzer", lambda *_: made.analyzer)
    patch.setattr(job, "active_judge", lambda _: Judge(made.analyzer.model_name, made.analyzer.model_hash, THRESHOLDS))
    patch.setattr("getpass.getuser", lambda: "administrator")
    readers = reading.visitor.__wrapped__(made, patch)
    fill(made, next(readers))
    Path(sys.argv[1]).write_bytes(lzma.compress(json.dumps(dump(made)).encode()))
