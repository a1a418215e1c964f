import os

import pytest

from tests.delivery.random_site import RandomSite

SEEDS = int(os.environ.get("SCREENING_TEST_SEEDS", 1))
STEPS = 20 if SEEDS == 1 else 40


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_sequence_of_mishaps_clears_a_doubtful_study_or_loses_a_referral(site, database_url, seed):
    driven = RandomSite(site, f"{seed} {bool(database_url)}")
    for _ in range(STEPS):
        try:
            driven.step()
        except AssertionError as error:
            error.add_note(f"After: {', '.join(driven.steps)}")
            raise
