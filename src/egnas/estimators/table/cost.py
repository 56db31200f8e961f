"""What a table's genome takes, in the units of `egnas.core.profile`, as measured on the CPU."""

from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.table_genome import Perceptron, TableGenome, Trees
from egnas.estimators.table.columns import KEPT_BYTES, blocks_of
from egnas.estimators.table.table import label_columns
from egnas.estimators.table.trees import BINS, ROUNDS_PER_EPOCH

# The epochs that a fit usually takes, over which the work of making its table is spread.
USUAL_EPOCHS = 100
# A cell of the table, an edge in a walk of the labels, a cell in a histogram, a bin of a leaf's
# histogram, a row's way down a tree, and the Python around an epoch.
CELL, WALKED_EDGE, COUNTED, SCANNED, DESCENT, EPOCH = 2500, 60, 120, 300, 400, 1.5e7
# An edge of a neighbours' column, and a column cubed in a ridge's equations.
GATHERED, SOLVED = 25, 15
# An example in the histories of the edges' ends.
HISTORY = 150_000
# What the count of a substructure takes, being mostly 0, beside another column.
FILLED = 0.6
# LightGBM, with the libraries that it imports.
LIBRARY_BYTES = 120e6


def parameters(genome: TableGenome, features: int, outputs: int) -> int:
    """For trees, the most nodes that an epoch adds."""
    if isinstance(genome, Trees):
        return 2 * genome.leaves * _learnt(outputs) * ROUNDS_PER_EPOCH
    assert isinstance(genome, Perceptron)
    inputs = _width(genome, features, outputs) + min(features, 64) * genome.bins
    return genome.units * (inputs + 1 + (genome.units + 1) * genome.depth + outputs) + outputs


def cost(
    profile: Profile, genome: TableGenome, reaches: tuple[Reach, ...], trains: bool
) -> PassCost:
    """Of an epoch if it `trains`, and else of a prediction."""
    rows, whole, learnt = reaches[0].nodes, profile.whole, _learnt(profile.outputs)
    width = _width(genome, profile.features, profile.outputs)
    walks = genome.label_input * (1 + learnt * (1 + genome.residuals)) * genome.label_hops
    table = WALKED_EDGE * walks * whole.edges + CELL * rows * (width - 0.7 * genome.substructures)
    table += HISTORY * whole.nodes * bool(genome.label_input and genome.edge_history)
    solving = ((genome.linear != "none") + genome.residuals) * (rows + SOLVED * width) * width**2
    if 4 * whole.nodes * (width - genome.substructures) > KEPT_BYTES:
        table += (CELL * whole.nodes + GATHERED * whole.edges) * width // profile.folds
    size = parameters(genome, profile.features, profile.outputs)
    memory = 4 * width * (whole.nodes + 3 * rows) + 192 * whole.nodes + 24 * whole.edges
    memory += 40 * width**2 * bool(solving)
    if isinstance(genome, Trees):
        trees, leaves = learnt * ROUNDS_PER_EPOCH, min(genome.leaves, rows / genome.smallest_leaf)
        column = COUNTED * rows * genome.row_share + SCANNED * BINS * leaves
        counted = width - (1 - FILLED) * genome.substructures
        epoch = trees * (column * counted * genome.column_share + DESCENT * rows + EPOCH / 4)
        scoring = DESCENT * rows * trees * USUAL_EPOCHS
        memory += int(LIBRARY_BYTES * trains / profile.folds)
    else:
        assert isinstance(genome, Perceptron)
        epoch, scoring = 3.3 * rows * size + EPOCH, rows * size
        memory += 4 * rows * (2 * size // genome.units + 3 * genome.units * (genome.depth + 1))
    if trains:
        return PassCost(epoch + (table + solving) / USUAL_EPOCHS, memory)
    # The folds share one table.
    return PassCost(scoring + table / profile.folds, memory)


def _learnt(outputs: int) -> int:
    return 1 if outputs == 2 else outputs


def _width(genome: TableGenome, features: int, outputs: int) -> int:
    free = sum(each.width for each in blocks_of(genome, features))
    return free + label_columns(genome, _learnt(outputs))
