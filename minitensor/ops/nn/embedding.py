"""Looking ids up in a table of vectors."""

from __future__ import annotations

from minitensor.core import Tensor, TensorLike
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_indices, as_tensor
from minitensor.ops.indexing import gathering
from minitensor.ops.reductions import norms


@composite("embedding_lookup")
def embedding_lookup(
    params: TensorLike, ids: TensorLike, max_norm: float | None = None, name: str | None = None
) -> Tensor:
    """Pick the row of `params` for each id. A row that is longer than `max_norm` is scaled down.

    >>> print(mt.nn.embedding_lookup(mt.constant([[1, 2], [3, 4]]), [1]))
    mt.Tensor([[3 4]], shape=(1, 2), dtype=int32)
    """
    if isinstance(params, list):
        if len(params) != 1:
            raise ValueError(
                "embedding_lookup takes one table, as a tensor, and not a list of parts."
            )
        params = params[0]
    if max_norm is None:
        return gathering.gather(params, ids, name=name)
    table = as_tensor(params)
    rows = gathering.gather(table, as_indices(ids, "The ids"))
    return norms.clip_by_norm(rows, max_norm, list(range(1 - len(table.shape), 0)), name)
