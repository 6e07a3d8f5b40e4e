"""Splink on DuckDB, set up for the generated people: ``python splink_job.py RECORDS.csv ENTITIES.parquet``.

It imports nothing of ours, so it can run in an environment of its own.
"""

import sys

import duckdb
import splink.comparison_level_library as level
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

THRESHOLD = 0.99  # better here than 0.9
# One comparison for the three columns, since Splink takes its comparisons to be independent.
HOME = compare.CustomComparison(
    output_column_name="home",
    comparison_levels=[
        level.And(*map(level.NullLevel, ("address", "postcode", "city"))),
        level.ExactMatchLevel("address"),
        level.And(
            level.Or(level.ExactMatchLevel("postcode"), level.ExactMatchLevel("city")),
            level.JaroWinklerLevel("address", 0.85),
        ),
        level.ExactMatchLevel("postcode"),
        level.ExactMatchLevel("city"),
        level.ElseLevel(),
    ],
)


def main(records: str, entities: str) -> None:
    database = duckdb.connect()
    database.execute("create table people as from read_csv(?, all_varchar = true)", [records])
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=[
            compare.NameComparison("given"),
            compare.NameComparison("surname"),
            compare.DateOfBirthComparison("born", input_is_string=True),
            HOME,
            compare.DamerauLevenshteinAtThresholds("phone", 1),
        ],
        blocking_rules_to_generate_predictions=[
            block_on("given", "surname"),
            block_on("given", "born"),
            block_on("surname", "born"),
            block_on("born", "postcode"),
            block_on("address", "postcode"),
            block_on("given", "postcode"),
            block_on("phone"),
        ],
    )
    linker = Linker(DuckDBAPI(database).register("people"), settings)
    sure = [block_on("given", "surname", "born"), block_on("phone")]
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for rule in (block_on("phone"), block_on("given", "surname", "born")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs = linker.inference.predict(threshold_match_probability=0.5)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, THRESHOLD)
    clusters.as_duckdbpyrelation().select("id, cluster_id as entity_id").write_parquet(entities)


if __name__ == "__main__":
    main(*sys.argv[1:])
