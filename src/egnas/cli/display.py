"""How the command line words results."""

from collections import Counter
from pathlib import Path
from typing import Any

from egnas.core.job import Result
from egnas.pipeline.progress import printable
from egnas.report import genomes
from egnas.report.text import OPTIMISTIC, count, labels_with_scores, without
from egnas.store.folder import REPORT
from egnas.tasks import METRICS

SHOWN_FEATURES, SHOWN_LABELS = 3, 20


def describe_run(summary: dict[str, Any], folder: Path) -> str:
    members, genome = len(summary["members"]), summary["genome"]
    metric, decision = summary["metric"], summary["decision"]
    if "positive" in decision and METRICS[metric].ranks:
        metric += f" of {decision['positive']!r}"
    judged, score = "Out of fold", summary.get("out_of_fold")
    if score is None:
        judged, score = "Validation", summary["validation"]
    rows = [] if summary["test"] is None else _test_rows(summary, metric)
    rows += [
        (judged, f"{metric} {_figure(score)} ({OPTIMISTIC})"),
        ("Model", _makeup(summary["members"])),
    ]
    if summary["settings"]["refit"]:
        refits = sum(member["refit"] for member in summary["members"])
        share = "" if refits == members else f" ({refits} of {members} members, for lack of time)"
        done = f"on all labels{share}; the scores are from before"
        rows.append(("Refit", done if refits else "not done; egnas resume does it"))
    if "positive" in decision:
        rule = "{positive!r} where its probability is above {threshold:.3g}"
        rows.append(("Predicts", rule.format(**decision)))
    if found := summary.get("among_candidates"):
        ranked = "MRR {model:.4f}, Adamic-Adar {adamic_adar:.4f}".format(**found["metrics"]["mrr"])
        rows.append(("Ranking", f"{ranked}, among {found['candidates']} plausible candidates"))
    if errors := summary.get("errors"):
        rows.append(
            ("Interval", "90%; it holds {coverage:.1%} of the {on} labels".format(**errors))
        )
    for name, scores in labels_with_scores(summary)[:SHOWN_LABELS]:
        own = next(iter(scores.keys() - {"count", "coverage", "rmse", "mae"}))
        figure = "too few labels" if scores[own] is None else f"{own} {_figure(scores[own])}"
        rows.append((summary["by_label"]["on"].capitalize(), f"{figure} for {name}"))
    rows += [
        ("Fallback", f"{without(each, summary)}: {_score(each)}") for each in summary["fallbacks"]
    ]
    for at, each in enumerate(summary["data"].get("aggregates", [])[:SHOWN_FEATURES]):
        rows.append(("" if at else "Features", each["words"]))
    rows.append(("Size", _size(summary)))
    if members > 1:
        rows += _best_single_rows(summary)
    rows += [(block.name.capitalize(), block.description) for block in genomes.blocks(genome)]
    rows += [
        ("Training" if genome["layers"] else "Genes", genomes.global_line(genome)),
        (
            "Search",
            f"{count(summary['trials'], 'trial')}, {count(summary['epochs'], 'epoch')}, "
            f"{summary['seconds']:.0f} s" + ", converged" * summary["converged"],
        ),
        ("Folder", str(folder)),
        ("Report", str(folder / REPORT)),
    ]
    return "\n".join(f"{name:<13}{printable(text)}" for name, text in rows)


def _makeup(members: list[dict[str, Any]]) -> str:
    names = {
        "network": "graph network",
        "typed": "typed network",
        "pairs": "graph network",
        "pooled": "graph network",
        "trees": "tree model",
    }
    counts = Counter(names.get(member["estimator"], member["estimator"]) for member in members)
    parts = ", ".join(f"{count} {name}{'s' * (count > 1)}" for name, count in counts.most_common())
    return f"an ensemble of {parts}" if members[1:] else f"one {next(iter(counts))}"


def describe_result(result: Result) -> str:
    outcome = f"failed ({result.error})" if result.score is None else f"score {result.score:.4f}"
    return (
        f"genome {result.id}  {outcome}  epochs {result.epochs}  seconds {result.seconds:.3f}  "
        f"parameters {result.parameters}"
    )


def _test_rows(summary: dict[str, Any], metric: str) -> list[tuple[str, str]]:
    low, high = summary["test_interval"]
    top = summary["top_five"]
    baselines = {
        name: _figure(scores["test"]) for name, scores in summary["baselines"].items() if scores
    }
    return [
        ("Test", f"{metric} {_figure(summary['test'])} (95%: {_figure(low)} to {_figure(high)})"),
        (
            f"Top {len(top['trials'])}",
            f"{_figure(top['test_mean'])} +/- {_figure(top['test_deviation'])}",
        ),
        ("Baselines", _listed(baselines)),
    ]


def _best_single_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    best = summary["best_single"]
    return [("Best single", f"trial {summary['best_trial']}: {_score(best)}"), ("", _size(best))]


def _score(scores: dict[str, Any]) -> str:
    if scores["test"] is None:
        return f"validation {_figure(scores['validation'])} ({OPTIMISTIC})"
    return f"test {_figure(scores['test'])}"


def _figure(score: float) -> str:
    return f"{score:.4f}" if abs(score) < 1000 else f"{score:,.0f}"


def _size(model: dict[str, Any]) -> str:
    return f"{model['parameters']:,} parameters, {model['latency_ms']:.1f} ms a pass"


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())
