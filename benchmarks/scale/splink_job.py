"""Splink on DuckDB, set up for each generated table: ``python splink_job.py SHAPE RECORDS.csv ENTITIES.parquet``.

It imports nothing of ours, so it can run in an environment of its own.
"""

import sys
from typing import NamedTuple

import duckdb
import splink.comparison_level_library as level
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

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


class Setup(NamedTuple):
    """Rules are given by the columns that must be equal."""

    columns: str
    comparisons: list
    blocking: list[str]
    sure: list[str]  # of matches, which together find about 80% of them
    threshold: float  # the best of 0.5, 0.9, 0.99 and 0.999 at 100,000 records


PHONE = compare.DamerauLevenshteinAtThresholds("phone", 1)
_FORM = r"( (inc|incorporated|corp|corporation|co|company|llc|ltd|limited|plc|lp|llp))+$"
SETUPS = {
    "people": Setup(
        "*",
        [
            compare.NameComparison("given"),
            compare.NameComparison("surname"),
            compare.DateOfBirthComparison("born", input_is_string=True),
            HOME,
            PHONE,
        ],
        [
            "given surname",
            "given born",
            "surname born",
            "born postcode",
            "address postcode",
            "given postcode",
            "phone",
        ],
        ["phone", "given surname born"],
        0.99,
    ),
    "companies": Setup(
        rf"""* replace (
            regexp_replace(regexp_replace(lower(name), '[.,]', '', 'g'), '{_FORM}', '') as name,
            regexp_replace(website, '^(https://)?(www\.)?', '') as website
        ), split_part(lower(name), ' ', 1) as stem, split_part(address, ' ', 2) as street""",
        [
            compare.JaroWinklerAtThresholds("name", [0.95, 0.88]).configure(term_frequency_adjustments=True),
            HOME,
            PHONE,
            compare.DamerauLevenshteinAtThresholds("website", 2),
        ],
        ["name", "stem postcode", "stem street", "street postcode", "website", "phone"],
        ["phone", "name postcode"],
        0.5,
    ),
}
SETUPS["mistyped"] = SETUPS["people"]


def main(shape: str, records: str, entities: str) -> None:
    setup, database = SETUPS[shape], duckdb.connect()
    query = f"create table records as select {setup.columns} from read_csv(?, all_varchar = true)"
    database.execute(query, [records])
    blocking, sure = ([block_on(*rule.split()) for rule in rules] for rules in (setup.blocking, setup.sure))
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=setup.comparisons,
        blocking_rules_to_generate_predictions=blocking,
    )
    linker = Linker(DuckDBAPI(database).register("records"), settings)
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for rule in sure:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs = linker.inference.predict(threshold_match_probability=0.5)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, setup.threshold)
    clusters.as_duckdbpyrelation().select("id, cluster_id as entity_id").write_parquet(entities)


if __name__ == "__main__":
    main(*sys.argv[1:])
