"""The table of --assignments: the camp that each row of the file most likely belongs to."""

from argparse import Namespace
from pathlib import Path

from rankabstain._data.target_checks import check_targets
from rankabstain.cli._output.results import Row, ending_of, table_bytes
from rankabstain.distributions import Mixture
from rankabstain.io import RankingData


def assignments_file(args: Namespace, mixture: Mixture, data: RankingData) -> dict[Path, bytes]:
    """The file's content by its path. Empty if the option was not given."""
    if args.assignments is None:
        return {}
    return {args.assignments: table_bytes(_rows(mixture, data), ending_of(args.assignments))}


def _rows(mixture: Mixture, data: RankingData) -> list[Row]:
    """A record for each row of the data, in their order. Camps are numbered from 1."""
    probabilities = mixture.responsibilities(data.Y)
    says_something = check_targets(data.Y).informative
    ids = list(range(1, len(probabilities) + 1))
    if data.ids is not None:
        ids = data.ids.tolist()
    by_camp = [f"probability_{k + 1}" for k in range(len(mixture.weights))]

    rows = []
    for number, chances in enumerate(probabilities.tolist()):
        row: Row = dict.fromkeys(["id", "camp", "probability", *by_camp])
        row["id"] = ids[number]
        # A row that compares no labels would get the largest camp, on no evidence of its own.
        if says_something[number]:
            row["probability"] = max(chances)
            row["camp"] = chances.index(max(chances)) + 1
            row.update(zip(by_camp, chances, strict=True))
        if data.sample_weight is not None:
            row["weight"] = float(data.sample_weight[number])
        rows.append(row)
    return rows
