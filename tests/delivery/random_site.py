"""Drive the real job and store through a seeded random sequence of mishaps, and check what must hold after each.

The analyzer is the stand-in whose results follow from a picture's colour. For a long run:

    SCREENING_TEST_SEEDS=40 pytest tests/delivery/test_random_site.py
"""

import random
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from pydicom.uid import generate_uid

from screening.admin.export import export_pdfs
from screening.errors import ScreeningError
from screening.results import Eye, Identity
from screening.store import tables
from screening.store.choice import Choice
from tests.support import staff
from tests.support.site import MEASURES, ColourAnalyzer, days_ago, photograph

PEOPLE = (
    Identity("P-1", "", "First^Anna", date(1950, 1, 1), "F"),
    Identity("P-2", "", "Second^Boris", date(1960, 1, 1), "M"),
    Identity("P-3", "", "Third^Clara", date(1970, 1, 1), "F"),
    Identity("0000", "", "Fourth^Dora", None, "F"),
    Identity("0000", "", "Fifth^Emil", None, "M"),
)
KINDS = {"healthy": 10, "wide": 3, "cupped": 2, "glaucoma": 1, "blurred": 1, "broken": 1}
HEADLINES = {
    "no_referral": "No glaucoma referral",
    "incomplete": "Incomplete",
    "likely": "Refer for",
    "borderline": "Borderline",
}


@dataclass(frozen=True)
class Shot:
    """The truth about an image in the PACS."""

    who: Identity
    eye: Eye
    kind: str
    uid: str


class RandomSite:
    def __init__(self, site, seed):
        self.site, self.random, self.steps = site, random.Random(seed), []
        self.held = {}  # What the PACS holds: shots by study UID.
        self.days = {}
        self.seen = {}  # What it held at the last run.
        self.cleared = set()  # The shots that a reader has had before them when they cleared a study.
        self.erased = set()  # People and studies that need not be screened.
        self.backup = None
        site.configure(send={"sr": True})
        site.run()

    def step(self):
        actions = {self.upload: 5, self.late_image: 2, self.stray_image: 1, self.correct: 2, self.delete: 1}
        actions |= {self.swap_sides: 1, self.redo: 1, self.sign: 3, self.acknowledge: 2, self.erase: 1}
        actions |= {self.restore: 1} if self.site.settings.database.url is None else {}
        action = self.random.choices([*actions], actions.values())[0] if self.held else self.upload
        self.steps.append(action.__name__)
        before = staff.entries(self.site)
        taken_off = action() or ()
        listed, rows = staff.entries(self.site), self.rows()
        self.check_all_clears(rows)
        self.check_referrals_stay(before, listed, taken_off)
        self.check_outputs_agree(rows, listed)

    # What happens in the PACS. Each is followed by a run.

    def upload(self):
        study_uid, who = generate_uid(), self.random.choice(PEOPLE)
        self.days[study_uid] = days_ago(self.random.randrange(6))
        shots = [self.shot(who, eye) for eye in Eye if self.random.random() < 0.9] or [self.shot(who, Eye.LEFT)]
        if self.held and self.random.random() < 0.3:
            # The camera's counter has been reset.
            used = self.held[self.any_study()]
            shots = [replace(shot, uid=old.uid) for shot, old in zip(shots, used, strict=False)]
        self.put(study_uid, shots)

    def late_image(self, who=None):
        shots = self.held[study_uid := self.any_study()]
        self.put(study_uid, [*shots, self.shot(who or shots[0].who, self.random.choice([*Eye]))])

    def stray_image(self):
        self.late_image(self.random.choice(PEOPLE))

    def correct(self):
        shots = self.held[study_uid := self.any_study()]
        who = self.random.choice([shots[0].who, *PEOPLE])
        corrected = [replace(shot, who=who) for shot in shots if shot.who == shots[0].who]
        if self.random.random() < 0.3:
            self.days[new_uid := generate_uid()] = self.days[study_uid]
            self.put(study_uid, [], run=False)
            study_uid = new_uid
        self.put(study_uid, corrected)

    def delete(self):
        shots = self.held[study_uid := self.any_study()]
        self.put(study_uid, shots[: self.random.randrange(len(shots))] if len(self.held) > 1 else shots)

    def swap_sides(self):
        shots = self.held[study_uid := self.any_study()]
        self.put(
            study_uid, [replace(shot, eye=Eye.LEFT if shot.eye == Eye.RIGHT else Eye.RIGHT) for shot in shots], False
        )
        self.run("refresh" if study_uid in self.rows() else None, study_uid)

    # What staff do. Each returns the studies that a person may have taken off the list.

    def redo(self):
        if recorded := [*self.rows()]:
            self.site.analyzer = ColourAnalyzer(self.random.choice(["colours", "newer"]))
            self.run("redo", self.random.choice(recorded))

    def sign(self):
        study_uid, outcome = self.any_study(), self.random.choice(["refer", "no_referral", "incomplete"])
        cups = {self.random.choice([*Eye]): self.random.choice([0.4, 0.8])} if self.random.random() < 0.4 else None
        opened = staff.open_study(self.site, study_uid, cups)
        if not opened or opened.obstacle or (outcome == "no_referral" and opened.obstacle_to_clearing):
            return ()
        staff.sign(self.site, opened, outcome)
        if outcome == "no_referral":
            self.cleared |= {(study_uid, shot.uid) for shot in self.seen[study_uid]}
        self.run()
        return [study_uid]

    def acknowledge(self):
        if (listed := staff.entries(self.site)) and self.random.random() < 0.5:
            study_uid = self.random.choice([*listed])
            staff.acknowledge(self.site, listed[study_uid]["number"])
            assert staff.entries(self.site).keys() == listed.keys() - {study_uid}
            return [study_uid]
        return self.on_a_patient(staff.acknowledge)

    def erase(self):
        self.backup = None
        if self.random.random() < 0.5 and (recorded := [*self.rows()]):
            staff.erase(self.site, study_uids=(study_uid := self.random.choice(recorded),))
            self.erased.add(study_uid)
            self.run()
            return [study_uid]
        theirs = self.on_a_patient(staff.erase)
        self.run()
        return theirs

    def restore(self):
        """Back up; or, if there is a backup, restore it as the administrator's guide says."""
        folders = self.site.settings.data_dir, self.site.folder / "backup"
        if self.backup is None:
            shutil.rmtree(folders[1], ignore_errors=True)
            shutil.copytree(*folders)
            self.backup = set(self.cleared)
            return ()
        sheet = staff.entries(self.site)
        shutil.rmtree(folders[0]), shutil.copytree(*folders[::-1]), shutil.rmtree(self.site.settings.reports_dir)
        export_pdfs(self.site.settings, Choice(), self.site.settings.reports_dir)
        for study_uid in self.days:
            self.forget_results(study_uid)
        self.cleared, self.backup = self.backup, None
        # A corrected side shows in no listing, so the backup's studies are read again.
        self.run(*(["refresh"] if self.rows() else []))
        numbers = {row["number"]: study_uid for study_uid, row in staff.entries(self.site).items()}
        assert all(numbers.get(row["number"], study_uid) == study_uid for study_uid, row in sheet.items())
        return sheet

    def on_a_patient(self, command):
        """The command is refused, or it reaches one person's studies and changes no other."""
        patient_id = self.random.choice(PEOPLE).patient_id
        rows, listed = self.rows(), staff.entries(self.site)
        with suppress(ScreeningError):
            command(self.site, patient_id=patient_id)
            self.erased |= {patient_id} if command is staff.erase else set()
        rows_after, listed_after = self.rows(), staff.entries(self.site)
        touched = {uid for uid in rows if rows[uid] != rows_after.get(uid)} | (listed.keys() - listed_after.keys())
        people = {shot.who for uid in touched for shot in self.seen.get(uid, ()) if not self.is_erased(uid, shot)}
        assert len(people) <= 1 and all(who.patient_id == patient_id for who in people)
        assert all(listed[uid]["patient_id"] == patient_id for uid in touched if uid in listed)
        self.erased |= touched if command is staff.erase else set()
        return touched

    # What must hold.

    def check_all_clears(self, rows):
        for study_uid, shots in self.seen.items():
            if any(self.is_erased(study_uid, shot) for shot in shots):
                continue
            assert {(row["instance_uid"], row["patient_id"]) for row in rows[study_uid]} == {
                (shot.uid, shot.who.patient_id) for shot in shots
            }
            row = rows[study_uid][0]
            if row["study_outcome"] != "no_referral":
                continue
            assert len({shot.who for shot in shots}) == 1 and "broken" not in {shot.kind for shot in shots}
            if row["reviewed_by"]:
                assert {(study_uid, shot.uid) for shot in shots} <= self.cleared
                continue
            right, left = (
                max(
                    (MEASURES[shot.kind][0] for shot in shots if shot.eye == eye and shot.kind in MEASURES),
                    default=None,
                )
                for eye in Eye
            )
            assert right and left and max(right, left) < 0.7 and abs(right - left) < 0.2
        assert rows.keys() <= self.seen.keys()

    def check_referrals_stay(self, before, listed, taken_off):
        for study_uid, entry in before.items():
            if (
                entry["section"] == "referral"
                and study_uid not in taken_off
                and listed.get(study_uid, {}).get("section") != "referral"
            ):
                # All of a study may have turned out to be an erased patient's.
                assert study_uid in self.seen and all(self.is_erased(study_uid, shot) for shot in self.seen[study_uid])

    def check_outputs_agree(self, rows, listed):
        assert len(self.site.files) == len(rows)
        for study_uid, (row, *_) in rows.items():
            said = row["study_outcome"], row["study_grade"]
            text, reports = staff.report_text(self.site, study_uid), staff.structured_reports(self.site, study_uid)
            assert HEADLINES[said[1] or said[0]] in text
            assert not reports or staff.said_by(reports[-1]) == said
            if entry := listed.get(study_uid):
                assert (entry["study_outcome"], entry["grade"]) == said and entry["patient_id"] in text
            shown = {who for who in PEOPLE if who.patient_name.split("^")[0] in text}
            assert shown <= {shot.who for shot in self.seen[study_uid]} and len(shown) <= 1

    # Helpers.

    def is_erased(self, study_uid, shot):
        return not self.erased.isdisjoint((study_uid, shot.who.patient_id))

    def any_study(self):
        return self.random.choice([*self.held])

    def shot(self, who, eye):
        return Shot(who, eye, self.random.choices([*KINDS], KINDS.values())[0], f"2.25.{self.random.getrandbits(90)}")

    def put(self, study_uid, shots, run=True):
        for dataset in [each for each in self.site.pacs.datasets if each.StudyInstanceUID == study_uid]:
            if dataset.Modality == "OP" or not shots:
                self.site.pacs.remove(dataset)
        for shot in shots:
            identity = replace(shot.who, study_uid=study_uid, study_date=self.days[study_uid])
            kind = "healthy" if shot.kind == "broken" else shot.kind
            dataset = photograph(identity, shot.eye, kind, instance_uid=shot.uid, series_uid=f"{shot.uid}.1")
            dataset.Rows *= 50 if shot.kind == "broken" else 1
            self.site.pacs.add(dataset)
        self.held[study_uid] = shots
        self.held = {uid: each for uid, each in self.held.items() if each}
        if run:
            self.run()

    def forget_results(self, study_uid):
        for report in staff.structured_reports(self.site, study_uid):
            self.site.pacs.remove(report)

    def run(self, again=None, study_uid=None):
        choice = {"study_uids": (study_uid,)} if study_uid else {"since": days_ago(7)}
        assert self.site.run(again, **(choice if again else {})).good
        # An archive that has lost many of its studies is not believed until someone confirms it.
        if gone := tuple(self.rows().keys() - self.held.keys()):
            assert self.site.run("refresh", study_uids=gone).good
        # A report that the run's last step amended is the next one's to send.
        if any(row.state == "unsent" for row in self.site.table(tables.outbox)):
            assert self.site.run().good
        self.seen = dict(self.held)

    def rows(self):
        found = defaultdict(list)
        for row in self.site.rows():
            found[row["study_uid"]].append(row)
        return dict(found)
