from egnas.report import confusion


def test_rows_are_true_classes_and_unseen_ones_get_their_own():
    matrix = confusion.matrix([[0, 0, 3], [0, 1, 1], [1, 1, 2], [-1, 1, 5]], ["a", "b", "c"])
    assert [(row.name, row.counts, row.recall) for row in matrix.rows] == [
        ("a", [3, 1, 0], 0.75),
        ("b", [0, 2, 0], 1),
        ("c", [0, 0, 0], None),
        ("(not in training)", [0, 5, 0], None),
    ]
    assert matrix.precisions == [1, 0.25, None]
    assert matrix.mistakes == [("(not in training)", "b", 5), ("a", "b", 1)]


def test_small_classes_are_lumped_and_no_node_is_lost():
    cells = [[index, index, index + 1] for index in range(1000)] + [[999, 0, 7], [1, 2, 9]]
    matrix = confusion.matrix(cells, list(range(1000)))
    assert matrix.columns == [*map(str, range(980, 1000)), "(all others)"]
    assert sum(row.total for row in matrix.rows) == sum(count for *_, count in cells)
    assert matrix.mistakes[0] == ("1", "2", 9)


def test_each_of_several_labels_is_scored_alone():
    common, absent = confusion.label_scores([[0, 0, 0], [6, 2, 6]], ["absent", "common"])
    assert [common[key] for key in ("nodes", "precision", "recall", "f1")] == [12, 0.75, 0.5, 0.6]
    assert absent["f1"] is None
