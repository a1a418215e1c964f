"""A programme's stored results, written straight into its database: far more than a run could make in a test."""

from datetime import date, timedelta

import numpy as np
from sqlalchemy import insert

from screening.networks.metadata import read_metadata
from screening.store.database import Database
from screening.store.tables import drawings, instances, photographs, studies
from tests.support.shapes import measures_of

CAMERAS = ("North", "South")
PREVALENCE = 0.05


def fill(settings, count, days=365):
    """Store two-eye studies of as many patients, and return who has glaucoma. South's scores run higher."""
    model, random, shape = read_metadata(), np.random.default_rng(0), measures_of()
    limits = model.thresholds(settings.referral)
    shapes = {"rim": shape.rim, "disc": shape.disc, "cup": shape.cup}
    ill = (random.random(count) < PREVALENCE).tolist()
    with Database(settings) as database, database.exclusively(), database.writing() as connection:
        for first in range(0, count, 2000):
            rows = {studies: [], instances: [], photographs: [], drawings: []}
            for number in range(first + 1, min(first + 2000, count) + 1):
                camera, eyes = CAMERAS[number % 2], {}
                for key, eye in enumerate("RL", 2 * number):
                    logit = random.normal(-2.5 + 3.5 * ill[number - 1] + (camera == "South"))
                    score = round(float(1 / (1 + np.exp(-logit))), 4)
                    grade = (
                        "likely" if score >= (limits.likely or 1) else "borderline" if score >= limits.score else None
                    )
                    eyes[eye] = {"outcome": "refer" if grade else "no_referral", "grade": grade}
                    uids = dict.fromkeys(("instance_uid", "series_uid", "sop_class_uid"), f"2.25.{key}")
                    rows[instances].append({"id": key, "study_id": number, "state": "done", **uids})
                    result = {"eye": eye, "vcdr": 0.4, "glaucoma_score": score, "reasons": [], **eyes[eye]}
                    named = {"model_name": model.name, "model_hash": model.hash}
                    rows[photographs].append({"id": key, "instance_id": key, **result, **named})
                    rows[drawings].append({"photograph_id": key, "shapes": shapes})
                day = date.today() - timedelta(days=days * (count - number) // count)
                rows[studies].append(_study(number, day, camera, eyes) | {"model_hash": model.hash})
            for table, own in rows.items():
                connection.execute(insert(table), own)
    return ill


def write_sheet(path, ill):
    """The clinic's diagnosis of every patient, with the IDs' zeros dropped."""
    lines = (f"{number},OU,{'POAG' if glaucoma else 'normal'}\n" for number, glaucoma in enumerate(ill, 1))
    path.write_text("Patient ID,Eye,Diagnosis\n" + "".join(lines))
    return path


def _study(number, day, camera, eyes):
    grade = max((eye["grade"] for eye in eyes.values() if eye["grade"]), default=None)
    outcome = "refer" if grade else "no_referral"
    return {
        **{"id": number, "study_uid": f"2.25.1.{number}", "study_date": day, "reasons": [], "due": False},
        **{"patient_key": f"key {number}", "patient_id": f"{number:07}", "issuer": "", "age": 35 + number % 53},
        **{"camera": camera, "photographer": f"Photographer^{number % 7}"},
        **{"outcome": outcome, "grade": grade, "automatic_outcome": outcome, "automatic_grade": grade},
        **{
            f"{side}_{name}": value
            for side, eye in (("right", "R"), ("left", "L"))
            for name, value in eyes[eye].items()
        },
    }
