"""Real schedulers and workers, PostgreSQL and the released model."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import screening
from screening.assets import asset_folder
from screening.errors import UsageError
from screening.nightly.cluster.address import check_scheduler
from screening.store import tables
from tests.support.certificates import Authority
from tests.support.dask_cluster import DaskCluster
from tests.support.postgres import PASSWORD
from tests.support.servers import HOST, free_ports
from tests.support.site import NAME, PATIENT_ID, EditablePacs, Site, on_postgresql, on_sqlite

pytest.importorskip("distributed")


@pytest.fixture
def real_site(tmp_path, postgres):
    with EditablePacs() as pacs:
        yield Site(tmp_path, pacs, postgres.emptied())


@pytest.fixture(scope="module")
def plain_cluster():
    with DaskCluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(plain_cluster):
    yield plain_cluster
    for worker in plain_cluster.workers:
        if worker.poll() is None:
            plain_cluster.kill_worker(worker)


def test_a_worker_is_killed_midway_and_every_study_is_recorded_and_delivered_once(real_site, tmp_path):
    site, authority = real_site, Authority(tmp_path)
    files = authority.settings().model_dump(mode="json", exclude_none=True)
    site.configure(cluster=files, send={"pdf": True}, run={"batch_size": 2}, pacs={"max_associations": 1})
    site.configure(monitoring={"log_format": "json"})
    studies = {site.add().study_uid for _ in range(12)}
    retrieves, talking, stored = itertools.count(1), [], []

    with DaskCluster(authority) as cluster:
        model = shutil.copytree(asset_folder("models"), tmp_path / "elsewhere")
        cluster.add_worker(SCREENING_MODEL__DIR=str(model), SCREENING_REFERRAL__VCDR="0.99")
        doomed = cluster.add_worker("--no-nanny")
        cluster.wait_for_workers()

        def watch(pacs, event):
            talking.append(len(pacs.associations))
            if next(retrieves) == 11:
                cluster.kill_worker(doomed)

        site.pacs.on_retrieve = watch
        site.pacs.on_store = lambda pacs, event: stored.append(event.request.AffectedSOPInstanceUID)
        command = [Path(sys.executable).with_name("screening"), "run", "--config", site.config]
        done = subprocess.run([*command, "--cluster", cluster.address], capture_output=True, text=True, timeout=300)
        logs = cluster.log + done.stderr

    assert done.returncode == 0, logs
    assert doomed.returncode == -9
    assert {(row.state, row.tries) for row in site.table(tables.instances)} == {("done", 0)}
    assert len(site.table(tables.photographs)) == 24
    assert len(site.table(tables.reports)) == len(site.files) == len(set(stored)) == 12
    assert sorted(pdf.StudyInstanceUID for pdf in site.sent()) == sorted(studies)
    assert {row["vcdr_threshold"] for row in site.rows()} == {"0.7"}
    assert max(talking[:11]) == 1
    assert all(json.loads(line) for line in done.stderr.splitlines())
    assert not any(secret in logs for secret in (PASSWORD, PATIENT_ID, NAME.partition("^")[0]))


def another_model(folder, postgres):
    file = shutil.copytree(asset_folder("models"), folder / "model") / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"name": "older"}))
    return {"SCREENING_MODEL__DIR": str(file.parent)}


def another_version(folder, postgres):
    package = shutil.copytree(Path(screening.__file__).parent, folder / "code" / "screening")
    (package / "patch.py").write_text("# A change.\n")
    return {"PYTHONPATH": str(package.parent)}


def another_database(folder, postgres):
    return {"SCREENING_DATABASE__URL": postgres.url().removesuffix("postgres") + "template1"}


@pytest.mark.parametrize(
    ("difference", "words"),
    [(another_model, "another model: older"), (another_version, "It has screening"), (another_database, "database")],
)
def test_a_worker_that_differs_is_refused(real_site, cluster, command, postgres, tmp_path, difference, words):
    real_site.add()
    cluster.add_worker("--no-nanny", **difference(tmp_path, postgres))
    code, _, log = command("run", "--config", real_site.config, "--cluster", cluster.address)
    assert code == 2 and "is refused" in log and words in log
    assert real_site.pacs.retrieves == real_site.table(tables.photographs) == []


@on_postgresql
def test_a_cluster_without_workers_or_without_a_scheduler_fails_the_run(site, cluster, command):
    site.configure(cluster={"timeout_s": 1})
    site.add()
    for address, words in ((cluster.address, "no worker"), (f"{HOST}:{free_ports(1)[0]}", "cannot be reached")):
        code, _, log = command("run", "--config", site.config, "--cluster", address)
        assert code == 1 and words in log
    assert [run.state for run in site.table(tables.runs)] == ["failed", "failed"]
    assert site.run().good


@on_sqlite
@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("tcp://scheduler.invalid:8786", "needs TLS"),
        ("scheduler.invalid:8786", "needs TLS"),
        ("tls://scheduler.invalid:8786", "needs [cluster] ca_file"),
        ("tcp://127.0.0.1:8786", "needs PostgreSQL"),
        ("", "takes a Dask scheduler's address"),
    ],
)
def test_an_unsafe_or_unfit_cluster_is_refused_before_anything_starts(site, command, address, words):
    code, _, log = command("run", "--config", site.config, "--cluster", address)
    assert code == 2 and words in log
    assert not site.settings.data_dir.exists()


def test_a_scheduler_that_is_open_to_the_network_is_refused_on_loopback_too():
    with pytest.raises(UsageError, match="without TLS"):
        check_scheduler("tcp://scheduler.invalid:8786")
