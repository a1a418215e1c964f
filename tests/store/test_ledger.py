from dataclasses import replace

from sqlalchemy import event

from screening.nightly.drift import drift_warnings
from screening.outcome.record import Finding, ModelProvenance
from screening.results import Eye
from screening.store import ledger, reports, summary, tables
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study, save_findings, unreported_referrals
from screening.store.tables import InstanceState
from tests.support.shapes import THRESHOLDS, measured
from tests.support.site import TODAY, on_sqlite, visit

INSTANCE = {"instance_uid": "1.2.3", "series_uid": "1.2", "sop_class_uid": ""}


def test_a_result_comes_back_as_it_was_stored_and_only_one_process_stores_it(site):
    result = measured(Eye.LEFT, frame=2, disc_centre=(1.5, 2.5), disc_diameter=9.0, quality=0.7, eye_inferred=Eye.RIGHT)
    finding, identity = Finding(result, b"pictures", ModelProvenance("model", "hash", THRESHOLDS)), visit(study_uid="1")
    header = ledger.Header(identity, Eye.LEFT, "camera", b"header")
    with Database(site.settings) as database, database.exclusively(), database.writing() as connection:
        ledger.add_instances(connection, "1", TODAY, [INSTANCE, INSTANCE])
        (entry,) = ledger.waiting_instances(connection, [1])
        assert ledger.settle(connection, entry, InstanceState.DONE, header)
        assert not ledger.settle(connection, entry, InstanceState.DONE, replace(header, data=b"late"))
        save_findings(connection, entry.id, [finding])
        (image,) = load_study(connection, 1).images
    assert (image.finding, image.identity, image.header) == (finding, identity, b"header")


@on_sqlite
def test_what_every_night_asks_scans_no_large_table(site):
    site.run()
    asked = []
    with Database(site.settings) as database, database.reading() as connection:
        event.listen(connection, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
        ledger.known_instances(connection, ["1"])
        ledger.due_studies(connection, ["pdf"])
        ledger.waiting_instances(connection, [1, 2])
        ledger.chosen_studies(connection, Choice(patient_id="a").condition())
        reports.folder_changes(connection, 5)
        unreported_referrals(connection)
        summary.count_backlog(connection, ["pdf"])
        summary.count_work(connection, tables.now())
        summary.count_outcomes(connection, TODAY)
        summary.list_troubles(connection, ["pdf"], 5)
        drift_warnings(connection, TODAY)
        for statement, values in list(asked):
            for *_, step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values):
                assert not step.startswith("SCAN") or "stale_files" in step, statement
