"""The site's stored results, as `screening calibrate` uses them."""

from screening.errors import UsageError
from screening.networks.metadata import read_metadata
from screening.programme.cohort import load_cohort, load_visits
from screening.programme.thresholds import Aim, Evidence, Measure
from screening.settings.site import Settings
from screening.store.choice import Choice
from screening.store.database import Database

MOST_STUDIES = 10_000
"""The newest so many stored studies are used, and as many patients with each diagnosis."""


def visits_in_database(settings: Settings, choice: Choice, aim: Aim) -> Evidence:
    """Read the results that have the active model's scores, with any cautions about them. Nothing is retrieved."""
    model = read_metadata(settings.model.dir)
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            every = load_cohort(connection, choice)
            cohort = every.scored_by(model.scoring_hashes)
            visits = load_visits(connection, cohort, MOST_STUDIES, settings.referral.accept_one_eye)
    redo = "`screening run --redo` analyses earlier studies with it."
    if not visits:
        raise UsageError(f"The model {model.name!r} has analysed none of the chosen studies. {redo}")
    if not cohort.diagnosed and aim.measure != Measure.REFERRAL_RATE:
        raise UsageError(
            "None of this model's studies has a diagnosis. Add some with `screening diagnoses import`, "
            "give a manifest with --data, or use --referral-rate, which needs none."
        )
    if cohort.bias and aim.measure == Measure.SPECIFICITY:
        raise UsageError(
            "Mainly referred patients have diagnoses. Their healthy eyes score unusually high, so a threshold fitted "
            "to them would miss glaucoma. Use --referral-rate, or have a random sample of the others examined."
        )
    cautions = [f"Warning: {cohort.bias}"] if cohort.bias else []
    if others := sum(study.model_hash not in (None, *model.scoring_hashes) for study in every.studies):
        cautions.append(f"Studies left out because this model has not analysed them: {others:,}. {redo}")
    if model.data_fingerprint != read_metadata().data_fingerprint:
        cautions.append(
            "If this model was trained on these patients, the figures flatter it: choose later ones with --since."
        )
    return Evidence(visits, cautions, mainly_referred=bool(cohort.bias))
