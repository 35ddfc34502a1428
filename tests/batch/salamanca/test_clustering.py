import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from statsmodels.tsa.stattools import acf

from tapshift.batch.salamanca import hierarchy
from tapshift.batch.salamanca.clustering import lasting_ids
from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.rhythms import rhythms
from tapshift.batch.salamanca.survey import survey
from tapshift.batch.salamanca.tree import MOST_LEAVES
from tapshift.settings.clusters import ClusterSettings
from tests.support.rhythms import HOURS, SHAPES, counts_at, on_days, scaled, town, with_stops


def shapes_by_id(surveyed):
    return {
        cluster.id: {stop.rstrip("0123456789") for stop in cluster.members}
        for cluster in surveyed.clustering.clusters
    }


@pytest.mark.parametrize("distance", ["autocorrelation", "periodogram"])
def test_the_elbow_finds_the_rhythms_that_were_planted(distance):
    surveyed = survey(town(), ClusterSettings(cluster_distance=distance))
    assert sorted(map(tuple, shapes_by_id(surveyed).values())) == [(s,) for s in sorted(SHAPES)]
    assert surveyed.clustering.hours == HOURS


def test_the_user_may_choose_how_many_clusters():
    assert len(survey(town(), ClusterSettings(cluster_count=5)).clustering.clusters) == 5


def test_the_distance_weighs_statsmodels_autocorrelations_and_skips_missing_days():
    history = town(each=1)
    history = scaled(history, np.nan, on_days(history, 5, 8))
    in_service = (history.intervals["minute"] // 60).is_in(HOURS).to_numpy()
    first, second = (
        acf(history.values[in_service, stop].astype(float), nlags=50, missing="conservative")[1:]
        for stop in (0, 1)
    )
    weights = 0.05 * 0.95 ** np.arange(1, 51)
    points = rhythms(Panel.of(history).during(HOURS), np.array([0, 1]), "autocorrelation")
    expected = np.sqrt(weights @ (first - second) ** 2)
    assert np.linalg.norm(points[0] - points[1]) == pytest.approx(expected)


@pytest.mark.parametrize("count", [1, 2, 4, 7])
def test_clusters_and_their_sum_of_squares_agree_with_scikit_learn(count):
    points = np.random.default_rng(count).normal(size=(40, 3))
    labels = AgglomerativeClustering(count).fit_predict(points)
    spread = sum(points[labels == k].var(axis=0).sum() * (labels == k).sum() for k in range(count))
    grown = hierarchy.grow(points, count)
    assert adjusted_rand_score(grown.labels, labels) == 1
    assert grown.sums_of_squares[count - 1] == pytest.approx(spread)


def test_a_network_too_large_to_link_is_clustered_from_a_sample(monkeypatch):
    monkeypatch.setattr(hierarchy, "MOST_LINKED", 20)
    surveyed = survey(town(days=7, each=30))
    assert [len(shapes) for shapes in shapes_by_id(surveyed).values()] == [1, 1, 1]
    assert surveyed.maps["cluster"].null_count() == 0
    assert surveyed.clustering.tree[-1].size == 20


def test_the_representative_is_the_most_variable_of_the_busiest():
    history = town(shapes=["shopping"])
    busiest = counts_at(history, "shopping3")
    history = with_stops(history, steady=(busiest > 0) * (2000 + busiest // 4))
    (cluster,) = survey(history, ClusterSettings(cluster_count=1)).clustering.clusters
    assert (cluster.members[0], cluster.representative) == ("steady", "shopping3")


def test_clusters_keep_their_ids_when_another_becomes_the_busiest():
    history = town()
    before = survey(history)
    shifts = [stop for stop in history.stops if "shift" in stop]
    grown = scaled(history, 2, on_days(history, 0, 27), shifts)
    assert shapes_by_id(survey(grown)) != shapes_by_id(before)
    assert shapes_by_id(survey(grown, previous=before)) == shapes_by_id(before)


def test_a_new_cluster_never_takes_the_id_of_a_dissolved_one():
    before = survey(town()).clustering
    assert lasting_ids([["new"], before.clusters[1].members], before) == [4, 2]


def test_a_large_tree_is_folded_but_accounts_for_every_stop():
    tree = survey(town(days=7, each=40)).clustering.tree
    nodes, leaves = {node.id: node for node in tree}, [node for node in tree if not node.children]
    assert [leaf.x for leaf in leaves] == list(range(MOST_LEAVES))
    assert sum(leaf.size for leaf in leaves) == tree[-1].size == 120
    assert {leaf.cluster for leaf in leaves} == {1, 2, 3}
    assert all(node.height >= nodes[child].height for node in tree for child in node.children)
