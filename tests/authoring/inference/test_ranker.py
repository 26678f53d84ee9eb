import ast
from pathlib import Path
from types import SimpleNamespace

from crawler import authoring
from crawler.authoring.inference.ranker import Features, rank
from crawler.authoring.inference.weights import WEIGHTS


def test_the_table_has_just_the_features_that_are_used():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in Path(authoring.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    calls = [call for call in calls if ast.unparse(call.func).endswith(("Features", ".with_features"))]
    used = {keyword.arg for call in calls for keyword in call.keywords if keyword.arg}
    assert used == WEIGHTS.keys() and min(WEIGHTS.values()) > 0


def test_candidates_out_of_reach_are_not_tested():
    candidates = [SimpleNamespace(features=Features(length=amount)) for amount in (1000, 1, 0, 2)]
    tested = []
    ranked = rank(candidates, lambda one: tested.append(one) or (one if one.features.cost else None), reach=10)
    assert [one.features["length"] for one in ranked] == [1, 2] and len(tested) == 3
