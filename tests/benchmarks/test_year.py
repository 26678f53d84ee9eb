import sys
from collections import Counter
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2]))

from benchmarks.year.run import run_site
from benchmarks.year.sites import BUILDS


@pytest.mark.slow
def test_three_weeks_with_many_bad_days():
    scores = [run_site(build, seed=0, days=21, bad_spells=0.3) for build in BUILDS if not build.is_real]
    assert [miss for score in scores for miss in score.misses] == []
    total = sum((score.counts for score in scores), Counter())
    assert total["bad days"] > 40 and total["good days"] > 100
