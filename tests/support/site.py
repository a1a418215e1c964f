"""A site for the job's tests: a real PACS and database, and pictures whose colour decides their result.

No test of the job then depends on the weights, and most need no torch.
"""

import csv
import io
import json
import logging
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from pydicom.uid import EncapsulatedPDFStorage, generate_uid
from sqlalchemy import select

from screening.admin.export import export_csv
from screening.cli.main import main
from screening.demo.wrap import wrap_photograph
from screening.nightly import job
from screening.nightly.request import Request
from screening.outcome.record import ModelProvenance
from screening.results import Eye, Identity, Outcome, PhotographResult, Reason
from screening.runtime import model
from screening.runtime.workers import WorkerPool
from screening.settings.site import load_settings
from screening.store.choice import Choice
from screening.store.database import Database
from tests.support.postgres import Postgres
from tests.support.scripted_pacs import ScriptedPacs
from tests.support.shapes import THRESHOLDS, measured

TODAY = date.today()
KINDS = ("healthy", "cupped", "blurred", "crashes", "glaucoma", "wide", "hazy")
MEASURES = {"healthy": (0.4,), "cupped": (0.8,), "glaucoma": (0.8, 0.9), "wide": (0.62,)}
"""A cupped eye is borderline, one with glaucoma is likely, and a wide cup is referred only beside a healthy one."""
NAME, PATIENT_ID = "Testperson^Łucja", "TEST-7351"


def days_ago(days):
    return TODAY - timedelta(days=days)


@cache
def picture(kind):
    pixels = np.random.default_rng(0).normal((200, 20 + 20 * KINDS.index(kind), 40), 6, (96, 128, 3))
    buffer = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def visit(patient_id=PATIENT_ID, day=TODAY, **changes):
    return replace(Identity(patient_id, "", NAME, date(1961, 2, 3), "F", generate_uid(), day, "A1"), **changes)


def photograph(identity, eye, kind="healthy", **options):
    return wrap_photograph(picture(kind), identity, eye, **options)


class ColourAnalyzer:
    thresholds, batch_size = THRESHOLDS, 4

    def __init__(self, model_name="colours"):
        self.model_name, self.model_hash = model_name, model_name.encode().hex()
        self.seen = 0

    def analyze(self, photographs, view=None):
        self.seen += len(photographs)
        return [self._result(each) for each in photographs]

    def _result(self, photograph):
        kind = KINDS[round(photograph.pixels[..., 1].mean() / 20) - 1]
        if kind == "crashes":
            os.kill(os.getpid(), signal.SIGSEGV)
        if kind in ("blurred", "hazy"):
            reason = Reason("blur", "Blurred.") if kind == "blurred" else Reason("hazy", "Hazy.")
            return PhotographResult(Outcome.UNGRADABLE, (reason,), photograph.eye, frame=1)
        return measured(photograph.eye, *MEASURES[kind], frame=photograph.frame, quality=0.9)


class ColourPool(WorkerPool):
    """Real worker processes, with the colour analyzer in them."""

    def submit(self, fn, /, *args):
        return super().submit(with_colours, fn, *args)


def with_colours(function, *args):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    model.load_analyzer = lambda *_: ColourAnalyzer()
    return function(*args)


def toml(values):
    """Of a table, as dotted keys."""
    lines = []
    for key, value in values.items():
        nested = isinstance(value, dict)
        lines += [f"{key}.{line}" for line in toml(value).splitlines()] if nested else [f"{key} = {json.dumps(value)}"]
    return "\n".join(lines)


def pdf_text(pdf):
    return " ".join(pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range().split())


class EditablePacs(ScriptedPacs):
    """What a PACS administrator can do to it."""

    def remove(self, dataset):
        del self._studies[dataset.StudyInstanceUID][dataset.SOPInstanceUID]

    def correct(self, **values):
        for dataset in self.datasets:
            dataset.update(values)
            self.add(dataset)


class Site:
    def __init__(self, folder, pacs, database_url=None):
        self.folder, self.pacs, self.config = folder, pacs, folder / "screening.toml"
        self.analyzer = ColourAnalyzer()
        self._tables = {"pacs": pacs.settings.model_dump(mode="json", exclude_defaults=True)}
        self.configure(run={"workers": 1, "retry_wait_s": 0}, database={"url": database_url} if database_url else {})

    def configure(self, **changes):
        for key, value in changes.items():
            self._tables[key] = {**self._tables.get(key, {}), **value} if isinstance(value, dict) else value
        self.config.write_text(toml(self._tables))
        self.reload()

    def reload(self):
        self.settings = load_settings(self.config)

    def add(self, right="healthy", left="healthy", **identity):
        """Put a study in the PACS, and return its identity."""
        identity = visit(**identity)
        for eye, kind in ((Eye.RIGHT, right), (Eye.LEFT, left)):
            if kind:
                self.pacs.add(photograph(identity, eye, kind))
        return identity

    def run(self, again=None, executor=None, **choice):
        return job.run_night(self.settings, Request(Choice(**choice), again), executor or ThreadPoolExecutor(1))

    def rows(self, history=False, **choice):
        stream = io.StringIO()
        export_csv(self.settings, Choice(**choice), history, stream)
        return list(csv.DictReader(io.StringIO(stream.getvalue())))

    def outcomes(self):
        return {row["study_uid"]: row["study_outcome"] for row in self.rows()}

    def table(self, table):
        with Database(self.settings) as database, database.reading() as connection:
            return connection.execute(select(table).order_by(table.c.id)).all()

    def execute(self, statement):
        with Database(self.settings) as database, database.writing() as connection:
            connection.execute(statement)

    @property
    def files(self):
        """All in reports_dir but the morning list."""
        found = Path(self.settings.reports_dir).rglob("*")
        return sorted(path for path in found if path.is_file() and path.stem != "morning-list")

    @property
    def filed_outcomes(self):
        return sorted(path.name.rpartition("_")[0] for path in self.files)

    def sent(self, sop_class=EncapsulatedPDFStorage):
        return [dataset for dataset in self.pacs.datasets if dataset.SOPClassUID == sop_class]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").emptied() if request.param == "postgresql" else None


on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def site(tmp_path, database_url, monkeypatch):
    with EditablePacs() as pacs:
        site = Site(tmp_path, pacs, database_url)
        monkeypatch.setattr(model, "load_analyzer", lambda *_: site.analyzer)
        monkeypatch.setattr(
            job,
            "active_provenance",
            lambda _: ModelProvenance(site.analyzer.model_name, site.analyzer.model_hash, THRESHOLDS),
        )
        yield site


@pytest.fixture
def command(monkeypatch, capsys):
    """Run a command line in this process. Returns its exit code, standard output and standard error."""
    monkeypatch.setattr(job, "WorkerPool", lambda *_: ThreadPoolExecutor(1))
    for name in ("", "screening"):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [*logging.getLogger(name).handlers])
    terminate = signal.getsignal(signal.SIGTERM)

    def call(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["screening", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    yield call
    signal.signal(signal.SIGTERM, terminate)
