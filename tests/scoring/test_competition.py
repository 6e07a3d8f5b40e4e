import numpy as np

from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.graph_features import rival_features, top_per_record


def leads(source, *pairs):
    """Per pair of (left, right, score), its lead over its best rival."""
    left, right, score = map(np.array, zip(*pairs, strict=True))
    places = Competition(Pairs.between(len(source), left, right), np.array(source)).places
    return (rival_features(places, score, top_per_record(places, score))[0] / 2).round(2).tolist()


def test_partners_from_one_duplicate_free_source_are_rivals():
    assert leads([0, 1, 1], (0, 1, 0.9), (0, 2, 0.6)) == [0.3, -0.3]


def test_partners_from_two_sources_are_no_rivals():
    assert leads([0, 1, 2], (0, 1, 0.9), (0, 2, 0.6)) == [0.9, 0.6]


def test_rows_that_link_to_one_record_of_a_reference_list_are_no_rivals():
    assert leads([0, -1, -1], (0, 1, 0.9), (0, 2, 0.6), (1, 2, 0.7))[:2] == [0.9, 0.6]
