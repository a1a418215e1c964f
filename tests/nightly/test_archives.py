"""The job through each protocol, and from real photographs to PDFs."""

import csv
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom.uid import RawDataStorage, generate_uid

from screening.demo.wrap import wrap_photograph
from screening.pacs.search.rows import row_of
from screening.results import Eye
from tests.support.dcmqrscp import Dcmqrscp
from tests.support.needs import data_folder
from tests.support.orthanc import Orthanc
from tests.support.scripted_cloud import AZURE, ScriptedCloud
from tests.support.site import ColourPool, Site, days_ago, on_sqlite, pdf_text, photograph, picture, visit


@on_sqlite
@pytest.mark.parametrize("protocol", ["c-move", "dicomweb"])
def test_two_workers_share_one_archive(site, protocol):
    studies = [visit() for _ in range(4)]
    with Orthanc(photograph(study, eye) for study in studies for eye in Eye) as orthanc:
        pacs = orthanc.settings_for(protocol).model_dump(mode="json", exclude_defaults=True)
        site.configure(pacs=pacs, send={"pdf": True, "sr": True, "seg": True}, run={"workers": 2, "batch_size": 2})
        run = site.run(executor=ColourPool(2, 120))
        assert (run.state, run.counts["sent"], len(orthanc.instance_uids)) == ("complete", 16, 24)
        # Its own results are now in the studies, and are not taken for input.
        assert not any(site.run().counts.values())
    assert site.filed_outcomes == ["no_referral"] * 4


@on_sqlite
def test_nights_against_a_service_like_azures(site):
    def throttle(request):
        return (429, {"Retry-After": "0"}, b"") if len(cloud.requests) == 5 else None

    studies = [visit(f"P{number}") for number in range(3)]
    with ScriptedCloud([photograph(study, eye) for study in studies for eye in Eye], **AZURE, before=throttle) as cloud:
        site.configure(pacs={"protocol": "dicomweb", "url": cloud.url}, send={"pdf": True})
        assert site.run().counts["sent"] == 3
        late = visit("LATE", days_ago(100))
        cloud.held += [(row_of(each), each) for each in (photograph(late, eye, "cupped") for eye in Eye)]
        assert site.run().good and not any(site.run().counts.values())
    assert site.filed_outcomes == ["no_referral"] * 3 + ["refer"]


@on_sqlite
@pytest.mark.parametrize("protocol", ["c-get", "c-move"])
def test_raw_data_among_the_photographs_is_skipped_where_queries_omit_the_class(site, protocol):
    study, series = visit(), generate_uid()
    datasets = [wrap_photograph(decoded(picture("healthy")), study, eye, series_uid=series) for eye in (*Eye, None)]
    datasets[2].SOPClassUID = RawDataStorage
    with Dcmqrscp(datasets) as pacs:
        site.configure(pacs=pacs.settings_for(protocol).model_dump(mode="json", exclude_defaults=True))
        assert site.run().state == "complete"
    assert sorted(row["outcome"] for row in site.rows()) == ["no_referral", "no_referral", "skipped"]
    assert site.filed_outcomes == ["no_referral"]


def decoded(jpeg):
    return np.asarray(Image.open(BytesIO(jpeg)))


def test_real_photographs_go_from_orthanc_to_rows_and_reports(tmp_path):
    data = data_folder()
    with (data / "drishti" / "test.csv").open() as manifest:
        files = [data / "drishti" / row["image"] for row in csv.DictReader(manifest)]
    files += sorted((data / "camera").glob("*.jpg"))
    datasets = (wrap_photograph(file.read_bytes(), visit(file.stem), Eye.RIGHT) for file in files)
    with Orthanc(datasets) as orthanc:
        site = Site(tmp_path, orthanc)
        program = Path(sys.executable).with_name("screening")
        subprocess.run([program, "run", "--config", site.config], check=True, timeout=900)
    rows = site.rows()
    assert sorted(row["patient_id"] for row in rows) == sorted(file.stem for file in files)
    assert sum(bool(row["vcdr"]) for row in rows) >= 0.9 * len(files)
    referred = [pdf_text(path) for path in site.files if path.name.startswith("refer_")]
    assert len(site.files) == len(files) and len(referred) == sum(row["outcome"] == "refer" for row in rows) > 0
    for grade, banner in {"likely": "Refer for glaucoma assessment", "borderline": "Borderline referral"}.items():
        assert sum(banner in text for text in referred) == sum(row["study_grade"] == grade for row in rows)
    assert {row["study_grade"] for row in rows if row["outcome"] == "refer"} <= {"likely", "borderline"}
