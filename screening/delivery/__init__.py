"""From a study's results to its stored report, its result objects and their sending."""
