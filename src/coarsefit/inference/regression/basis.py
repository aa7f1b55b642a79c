"""Which combinations of coefficients the rows of a matrix can tell apart."""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import BLOCK, Bools, Floats

_RANK_TOLERANCE = 1e-10
_ANGLE_TOLERANCE = 1e-7


class Basis(NamedTuple):
    """Coefficients are `expand @ x`, for an x whose columns of the matrix are orthonormal."""

    expand: Floats
    blind: Floats  # In columns: directions, of the scaled coefficients, that move no row.
    scale: Floats

    def sees(self, contrasts: Floats) -> Bools:
        """Whether the rows determine each contrast."""
        return ~leans_on(contrasts / self.scale, self.blind)


def leans_on(vectors: Floats, directions: Floats) -> Bools:
    """Whether each row has a part along some orthonormal columns."""
    part = np.linalg.norm(vectors @ directions, axis=1)
    return np.asarray(part > _ANGLE_TOLERANCE * np.linalg.norm(vectors, axis=1))


def triangle(matrix: Floats, rows: Bools | None = None) -> Floats:
    """A small matrix with the same row space and column products as some rows of a tall one."""
    step = max(BLOCK // 16, 4 * matrix.shape[1])
    small = np.zeros((matrix.shape[1],) * 2)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        block = block if rows is None else block[rows[start : start + step]]
        small = np.asarray(np.linalg.qr(np.concatenate([small, block]), mode="r"))
    return small


def _quick_triangle(matrix: Floats) -> Floats:
    """The columns' products are quicker to have, and keep enough digits unless near collinear."""
    products = matrix.T @ matrix
    scale = np.sqrt(np.diag(products)) + 1e-300
    scaled = products / scale / scale[:, None]
    if np.linalg.eigvalsh(scaled)[0] < 1e-4:
        return triangle(matrix)
    return np.asarray(np.linalg.cholesky(scaled).T * scale)


def orthonormalise(matrix: Floats) -> tuple[Floats, Basis]:
    """Rewrite a matrix, in place, on columns that are orthogonal and of mean square 1."""
    small = _quick_triangle(matrix) / np.sqrt(len(matrix))
    scale = np.linalg.norm(small, axis=0)
    scale[scale == 0] = 1
    _, sizes, directions = np.linalg.svd(small / scale)
    directions *= np.where(directions.sum(axis=1, keepdims=True) < 0, -1, 1)  # 1s stay 1s.
    rank = np.count_nonzero(sizes > _RANK_TOLERANCE)
    expand = directions[:rank].T / sizes[:rank] / scale[:, None]
    for start in range(0, len(matrix), BLOCK // 4):
        columns = matrix[start : start + BLOCK // 4].T  # As they lie in memory.
        columns[:rank] = expand.T @ columns
    return matrix[:, :rank], Basis(expand, directions[rank:].T, scale)
