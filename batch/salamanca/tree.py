"""The top of the clustering tree, laid out for drawing."""

from collections.abc import Sequence

from tapshift.arrays import Floats
from tapshift.batch.salamanca.state import State

MOST_LEAVES = 60


class Node(State):
    """Drawn at (`x`, `height`), and joined to its children. Leaves stand at x = 0, 1, 2, ..."""

    id: int
    x: float
    height: float
    size: int  # Stops below it.
    children: tuple[int, ...]
    cluster: int | None  # None above the cut.
    stop: str | None  # Set on a leaf that is one stop, and not a folded branch.


def lay_out(merges: Floats, stops: Sequence[str], clusters: Sequence[int]) -> tuple[Node, ...]:
    """The nodes of a linkage matrix, children first and the root last, with low branches folded."""
    count = len(stops)
    first_shown = max(count, 2 * count - MOST_LEAVES)
    owners: list[int | None] = list(clusters)
    for left, right in merges[:, :2].astype(int):
        owners.append(owners[left] if owners[left] == owners[right] else None)
    nodes: list[Node] = []

    def place(index: int) -> Node:
        left, right, height, size = merges[index - count] if index >= count else (0, 0, 0, 1)
        children = [place(int(left)), place(int(right))] if index >= first_shown else []
        leaves_before = sum(not node.children for node in nodes)
        node = Node(
            id=index,
            x=(children[0].x + children[1].x) / 2 if children else leaves_before,
            height=height if children else 0,
            size=int(size),
            children=tuple(child.id for child in children),
            cluster=owners[index],
            stop=stops[index] if index < count else None,
        )
        nodes.append(node)
        return node

    place(2 * count - 2)
    return tuple(nodes)
