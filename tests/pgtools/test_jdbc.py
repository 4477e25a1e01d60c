"""The PostgreSQL JDBC driver's DatabaseMetaData, on which DBeaver, Metabase and Tableau build."""

from collections import defaultdict
from pathlib import Path

from tests.jdbc import run_java


def test_the_same_metadata(twins):
    found: dict[int, dict[str, list[str]]] = {port: defaultdict(list) for port in twins}
    for line in run_java("Metadata", *map(str, twins), folder=Path(__file__).parent, driver="postgresql").splitlines():
        port, call, row = line.split("\t")
        found[int(port)][call].append(row)
    ours, theirs = found[twins.freshet], found[twins.postgres]
    assert ours.pop("catalogs") == ["[freshet]"]
    assert len(ours["types"]) > 40
    assert set(ours.pop("types")) - set(theirs.pop("types")) == set()
    assert len(ours) == 13
    for call in (set(ours) | set(theirs)) - {"catalogs"}:
        assert ours[call] == theirs[call], call
