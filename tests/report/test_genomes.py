from report.made_up import genome, layer

from egnas.report import genomes


def test_equal_layers_fold_and_unknown_genes_show():
    body = layer(residual=True, hops=3, norm=None, skip=False)
    deep = genome(*[body] * 63, layer(), jumping_knowledge="max")
    assert genomes.layer_lines(deep) == [
        "63 × (gcn 1×16, sum, relu, dropout 0.5, residual, hops 3)",
        "gcn 1×outputs, sum, relu, dropout 0.5",
    ]
    assert [block.name for block in genomes.blocks(deep)] == ["layers 1–63", "layer 64"]
    assert genomes.global_line(deep).endswith("weight decay 0.0005, jumping knowledge max")


def test_many_unequal_layers_are_abridged():
    lines = genomes.layer_lines(genome(*[layer(units=units) for units in range(1, 65)]))
    assert len(lines) == 4
    assert lines[2] == "… 61 more layers …"


def test_a_genome_may_have_no_layers():
    assert genomes.layer_lines(genome(estimator="trees")) == ["trees on graph features"]


def test_a_dense_layer_has_a_width_but_no_heads_or_aggregation():
    dense = genome(*[layer(attention="none", heads=2)] * 2)
    assert genomes.layer_lines(dense) == [
        "dense 32, relu, dropout 0.5",
        "dense outputs, relu, dropout 0.5",
    ]
