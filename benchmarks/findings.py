"""The papers' methods on the real sets, and each of their claims put to a paired test."""

from tempfile import TemporaryDirectory

from measure import print_table
from worlds import real_sets, store_path

import tagfield
from tagfield.config.evaluate import USUAL_METHODS
from tagfield.evaluation.tables import mark
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

# Each claim says that the first method beats the second.
CLAIMS = {
    "Personal beats collective (Hu)": ("hu-pc", "hu-cc"),
    "Personal beats collective (Rae)": ("rae-pc", "rae-cc"),
    "Personal adds to collective (Rae)": ("rae-pc-cc", "rae-cc"),
    "Sum beats Vote": ("hu-cc", "hu-cc-vote"),
    "Probability beats Jaccard": ("hu-cc", "hu-cc-jaccard"),
    "The community adds to collective (Hu)": ("hu-cc-sc-sum", "hu-cc"),
    "The community adds to both (Hu)": ("hu", "hu-cc-pc-borda"),
    "Potential beats taking all contacts (Hu)": ("hu-sc", "hu-sc-contacts"),
    "Potential beats pairwise potential": ("hu-sc", "hu-sc-pairwise"),
    "Contacts hurt (Rae)": ("rae-pc-cc", "rae-pc-scc-cc"),
    "`hu` beats RSTE": ("hu", "rste"),
}
SHOWN = [method for method in USUAL_METHODS if method != "learned"]


def verdict(store, result, better, worse):
    summary = result.summary
    if any(
        name not in summary["methods"] or "contacts" in summary["lacks"].get(name, "")
        for name in (better, worse)
    ):
        return "-"
    paired, row = (
        store.compare(result.id, baseline=f"{result.id}:{worse}").summary,
        f"{result.id}:{better}",
    )
    gain = summary["methods"][better]["map"] - summary["methods"][worse]["map"]
    low, high = paired["difference_intervals"][row]["map"]
    text = f"{gain:+.3f}{mark(paired, row, 'map')}"
    return f"**{text}**" if low > 0 or high < 0 else text


def main():
    methods = [*SHOWN, *(name for pair in CLAIMS.values() for name in pair)]
    for protocol in ("latest", "temporal"):
        scores = {name: {"MAP, MRR": f"`{name}`"} for name in SHOWN}
        sizes = {
            size: {"MAP, MRR": size.replace("_", " ")}
            for size in ("queries", "users", "unseen_users")
        }
        claims = {
            claim: {"Claim": claim, "Difference": "`{}` − `{}`".format(*pair)}
            for claim, pair in CLAIMS.items()
        }
        for name in real_sets():
            if (name, protocol) == ("delicious", "temporal"):  # it has no dates
                continue
            store = tagfield.open(store_path(name))
            result = store.evaluate(protocol=protocol, method=methods)
            for method, row in scores.items():
                found = result.summary["methods"].get(method)
                row[name] = "{map:.3f}, {mrr:.3f}".format(**found) if found else "-"
            for size, row in sizes.items():
                row[name] = f"{result.summary[size]:,}"
            for claim, row in claims.items():
                row[name] = verdict(store, result, *CLAIMS[claim])
        print_table(f"Scores under `{protocol}`", [*scores.values(), *sizes.values()])
        print_table(f"Claims under `{protocol}`", list(claims.values()))


def groups():
    """No real set has groups."""
    with TemporaryDirectory() as folder, tagfield.open(f"{folder}/world.db", create=True) as store:
        write_world(store.db, WorldSettings.full_protocols())
        result = store.evaluate(protocol="rae", preset=["rae-table-2", "rae-table-3"])
    print("\nOn simulated data:\n", result.render(format="markdown"), sep="\n")


if __name__ == "__main__":
    main()
    groups()
