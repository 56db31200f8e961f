"""What the fused attention kernels can compute. The operator registry needs no Triton for this."""

from enum import IntEnum


class Score(IntEnum):
    # No score and no softmax: an edge's weight is given.
    FIXED = 0
    GAT = 1
    SYMMETRIC_GAT = 2
    COSINE = 3
    LINEAR = 4
    GENE_LINEAR = 5


class Reduction(IntEnum):
    SUM = 0
    MEAN = 1
    MAX = 2
