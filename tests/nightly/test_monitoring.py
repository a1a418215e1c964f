import json

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from screening.nightly.drift import drift
from screening.results import Eye
from tests.support.scripted_pacs import answer
from tests.support.site import PATIENT_ID, days_ago, on_sqlite, photograph


def camera(seed, count, mean=0.45, ungradable=0.05):
    random = np.random.default_rng(seed)
    return [None if random.random() < ungradable else random.normal(mean, 0.1) for _ in range(count)]


def test_a_steady_camera_raises_no_warning():
    assert not any(drift(camera(seed, 600), camera(seed + 1000, 60)) for seed in range(100))
    assert drift(camera(0, 600), [None] * 10) == []


def test_each_kind_of_drift_is_told():
    (rate,) = drift(camera(0, 600), camera(1, 100, ungradable=0.3))
    (shift,) = drift(camera(0, 600), camera(1, 100, mean=0.35))
    assert "ungradable" in rate and "median vCDR" in shift


def test_drift_is_shown_by_status_and_is_no_failure(site, command):
    for day, kind in ((days_ago(30), "healthy"), (days_ago(1), "blurred")):
        study = site.add(None, None, day=day)
        for _ in range(30):
            site.pacs.add(photograph(study, Eye.RIGHT, kind, station="ROOM2"))
    assert site.run(since=days_ago(30)).state == "complete"
    code, out, _ = command("status", "--config", site.config)
    assert code == 0 and "Warning: Camera ROOM2: 100% of the last 14 days' photographs were ungradable" in out


def metrics(site):
    families = text_string_to_metric_families(site.settings.metrics_file.read_text())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@on_sqlite
def test_the_time_of_the_last_success_outlives_a_failed_run(site):
    site.add(left="cupped")
    finished = site.run().finished_at.timestamp()
    assert metrics(site)["screening_last_run_studies", "refer"] == 1
    site.pacs.on_find = answer(0x0124)
    site.run()
    assert metrics(site)[("screening_last_success_timestamp_seconds",)] == finished
    assert metrics(site)[("screening_last_run_complete",)] == 0


@on_sqlite
def test_json_logs_are_json_and_name_no_patient(site, command):
    site.configure(monitoring={"log_format": "json"})
    broken = photograph(site.add(), Eye.LEFT)
    broken.Rows = 5000
    site.pacs.add(broken)
    code, out, log = command("run", "--config", site.config)
    entries = [json.loads(line) for line in log.splitlines()]
    assert code == 1 and entries[-1]["state"] == "failed"
    assert [entry["instance_uid"] for entry in entries if entry["level"] == "error"] == [broken.SOPInstanceUID]
    everything = out + log + command("status", "--config", site.config)[1] + site.settings.metrics_file.read_text()
    assert "Testperson" not in everything and PATIENT_ID not in everything
