"""The contact graph, for networkx."""

from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.db.corpus import places_in
from tagfield.db.database import Database
from tagfield.db.tables import read_table

GRAPH_TABLES = ("users", "contacts", "influence")


def contact_graph(db: Database, *, directed: bool = False) -> nx.Graph:
    """The users who have an edge, each with `name`, `hop` and `potential` where they are known."""
    with db.reading():
        tables = [pa.concat_tables(read_table(db, n)) for n in GRAPH_TABLES]
    return graph_of(*tables, directed=directed)


def graph_of(
    users: pa.Table, contacts: pa.Table, influence: pa.Table, *, directed: bool
) -> nx.Graph:
    ids = users["user_id"].combine_chunks()
    ends = [places_in(contacts[name], ids) for name in ("user_id", "contact_id")]
    potentials = influence["potential"].take(
        pc.index_in(ids, influence["user_id"].combine_chunks())
    )
    shown = [name for name in ("name", "hop") if name in users.column_names]
    linked = np.unique(np.concatenate(ends))
    details: list[dict[str, Any]] = (
        users.select(shown).append_column("potential", potentials).take(linked).to_pylist()
    )
    names = ids.to_numpy(zero_copy_only=False)  # one Python text a user, shared by its edges
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(
        (name, {key: value for key, value in known.items() if value is not None})
        for name, known in zip(names[linked], details, strict=True)
    )
    graph.add_edges_from(zip(names[ends[0]].tolist(), names[ends[1]].tolist(), strict=True))
    return graph
