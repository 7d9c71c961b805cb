"""For each kind of result in the reference files, our own numbers in the same shape."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import stats

from readerstudy.stats import (
    PowerPlan,
    Reads,
    Variability,
    analyze,
    mcnemar,
    paired_wald,
    proportion,
    reader_agreement,
    roc_curves,
    screening_rates,
)
from readerstudy.stats.operating import ai_at_reader_specificity

#: A pattern of ids, the function that matches them, and its relative tolerance.
COUNTERPARTS = []
CLASSES = ("sensitivity", "specificity")


def matches(*patterns, rel=1e-9):
    def register(function):
        COUNTERPARTS.extend((pattern, function, rel) for pattern in patterns)
        return function

    return register


@cache
def load(path):
    return Reads.from_file(path, scales=["birads_screen"] * (path.stem == "seed_study"))


def by_series(reads, figures):
    found = {}
    for row, (modality, reader) in enumerate(reads.series):
        found.setdefault(modality, {})[reader] = figures(row)
    return found


def two_sides(reads):
    """The truth, the AI's decisions, the clinic's, and who made each of those."""
    decisions = reads.ratings["score"] if np.isnan(reads.recall).all() else reads.recall
    clinic = decisions[~reads.is_ai]
    who = np.nanargmax(clinic, axis=0)
    return reads.cases.truth, decisions[reads.is_ai][0], np.nanmax(clinic, axis=0), who


@matches("or.*", "ai_vs_readers.*", "imrmc.*", "rjafroc.auc.jackknife.rrrc")
def mrmc(reads, name, params, theirs):
    if not params:
        found = analyze(reads, method="delong").as_dict()["differences"]
        by_model = {
            one["a"].removeprefix("standalone:"): one for one in found if one["b"] == "readers"
        }
        return {
            "differences": [
                by_model[one["a"]] | {"a": one["a"], "b": one["b"]} for one in theirs["differences"]
            ]
        }
    found = analyze(
        reads,
        metric=params["fom"],
        method=params.get("covariance", name.split(".")[-1]).lower(),
        scale=params["column"].replace("recall", "score"),
        fixed="readers" if "frrc" in name else "cases" if "rrfc" in name else None,
    ).as_dict()
    if name.startswith("imrmc"):
        # We neither test each mean against 0.5 nor print the moments behind the variances.
        theirs.pop("moments", None)
        for mean in theirs["means"].values():
            del mean["p"]
    return found


@matches("rjafroc.auc.jackknife.frrc")
def fixed_readers_but_truncated(reads, name, params, theirs):
    """RJafroc takes cov2 - cov3 as no less than 0, where MRMCaov and we do not."""
    result = analyze(reads, fixed="readers")
    (ours,), readers = result.differences, len(result.readers) // 2
    if not (truncated := max(result.components["cov3"] - result.components["cov2"], 0)):
        return result.as_dict()
    normal = stats.norm(ours.estimate, np.sqrt(ours.se**2 + 2 * (1 - 1 / readers) * truncated))
    p = 2 * min(normal.cdf(0), normal.sf(0))
    return {"differences": [vars(ours) | {"se": normal.std(), "ci": normal.interval(0.95), "p": p}]}


@matches("rjafroc.ai_vs_readers.auc")
def readers_less_ai(reads, name, params, theirs):
    (one,) = analyze(reads).differences
    turned = {"a": one.b, "b": one.a, "estimate": -one.estimate, "ci": [-one.ci[1], -one.ci[0]]}
    return {"differences": [vars(one) | turned]}


@matches("google.or.auc.noninferiority", rel=1e-4)
@matches("google.ai_vs_readers.*auc", "google.ai_vs_readers.auc.noninferiority")
def googles_areas(reads, name, params, theirs):
    metric = "lroc_pauc" if "lroc" in name else "auc"
    (one,) = analyze(reads, metric=metric, weighted="weighted" in name, margin=0.05).differences
    p = one.noninferiority.p if name.endswith("noninferiority") else one.p
    return {"differences": [vars(one) | {"p": p}]}


@matches("google.ai_vs_readers.s*")
def googles_proportions(reads, name, params, theirs):
    """Its jackknife is over all cases, where MRMCaov's and ours is within the class."""
    metric = name.split(".")[2]
    result = analyze(reads, metric=metric)
    (one,), parts, readers = result.differences, result.components, len(result.readers) - 1
    own = result.n_pos if metric == "sensitivity" else result.n_neg
    rescaled = (1 - 1 / (result.n_pos + result.n_neg)) / (1 - 1 / own)
    total = parts["ms_tr"] + readers * (parts["cov2"] - parts["cov3"]) * rescaled
    se, df = np.sqrt(2 * total / readers), (readers - 1) * (total / parts["ms_tr"]) ** 2
    t = stats.t(df, one.estimate, se)
    p = t.cdf(-0.05) if name.endswith("noninferiority") else 2 * t.cdf(0)
    return {"differences": [vars(one) | {"se": se, "df": df, "ci": t.interval(0.95), "p": p}]}


@matches("per_reader.auc*")
def each_readers_areas(reads, name, params, theirs):
    scale = params.get("column", "score")
    each, curves = analyze(reads, scale=scale).readers, roc_curves(reads, scale=scale)
    for one in each:
        curve = curves[one.modality][one.reader]
        assert abs(np.trapezoid(curve.tpr, curve.fpr) - one.auc.estimate) < 1e-12
    if not params:
        return {one.reader: one.auc.estimate for one in each}
    return by_series(reads, lambda row: each[row].as_dict() | each[row].auc.as_dict())


@matches("per_reader.lroc")
def each_readers_localization(reads, name, params, theirs):
    whole, partial = (analyze(reads, metric=one).per_reader for one in ("lroc", "lroc_pauc"))
    curves = roc_curves(reads, localized=True)

    def areas(row):
        modality, reader = reads.series[row]
        curve, beside = curves[modality][reader], reader.replace("AI", "R1")
        assert abs(np.trapezoid(curve.tpr, curve.fpr) - whole[modality][beside]) < 1e-12
        # The file itself prefers the areas over all thresholds to these, which skip some.
        del theirs[modality][reader]["area"], theirs[modality][reader]["pauc"]
        return {
            "area_all_thresholds": whole[modality][beside],
            "pauc_all_thresholds": partial[modality][beside],
        }

    return by_series(reads, areas)


@matches("per_reader.sens_spec")
def each_readers_proportions(reads, name, params, theirs):
    def intervals(decisions, metric):
        found = {
            f"ci_{kind}": proportion(reads.cases.truth, decisions, metric=metric, interval=kind)
            for kind in ("wald", "wilson", "exact")
        }
        one = found["ci_wald"]
        counts = {"estimate": one.estimate, "n": one.n, "k": one.estimate * one.n}
        return counts | {kind: one.ci for kind, one in found.items()}

    if "pooled" in theirs.get("clinical", {}):
        _, ai, clinic, _ = two_sides(reads)
        ai, clinic = ({one: intervals(side, one) for one in CLASSES} for side in (ai, clinic))
        return {"standalone": {"AI": ai}, "clinical": {"pooled": clinic}}
    each = analyze(reads).readers

    def both(row):
        found = {metric: intervals(reads.recall[row], metric) for metric in CLASSES}
        assert all(getattr(each[row], one).ci == found[one]["ci_wilson"] for one in CLASSES)
        return found

    return by_series(reads, both)


@matches("ai_vs_each_reader.auc.delong")
def one_fixed_reader(reads, name, params, theirs):
    def against(reader):
        keep = np.array([[one.reader in (reader, "AI")] for one in reads.series])
        pair = replace(reads, ratings={"score": np.where(keep, reads.ratings["score"], np.nan)})
        return vars(analyze(pair, method="delong", fixed="readers").differences[0])

    return {reader: against(reader) for reader in theirs}


@matches("ai_at_reader_specificity")
def ai_at_each_specificity(reads, name, params, theirs):
    (model,) = ai_at_reader_specificity(reads).comparisons
    return {
        reader: {"specificity": one.reader_specificity, "ai_sensitivity": one.ai_sensitivity}
        for reader, one in model.readers.items()
    }


@matches("kappa.*", "icc.*")
def agreement(reads, name, params, theirs):
    *_, kind, scale = name.split(".")

    def pairs(weighting=None):
        found = reader_agreement(reads, scale=scale, weighting=weighting).pairs
        return {f"{pair.a}|{pair.b}": vars(pair.kappa) for pair in found}

    if kind == "cohen_weighted":
        found = {weighting: pairs(weighting) for weighting in ("linear", "quadratic")}
        return {pair: {key: found[key][pair]["estimate"] for key in found} for pair in theirs}
    return pairs() if kind == "cohen" else reader_agreement(reads, scale=scale).as_dict()[kind]


@matches("paired.*")
def paired(reads, name, params, theirs):
    _, test, metric = name.split(".")
    *arrays, reader = two_sides(reads)
    if test in ("obuchowski", "durkalski"):
        return vars(mcnemar(*arrays, metric=metric, cluster=reader, method=test))
    exact = mcnemar(*arrays, metric=metric)
    if test == "mcnemar":
        return vars(mcnemar(*arrays, metric=metric, method="asymptotic")) | {"p_exact": exact.p}
    cluster = reader if test == "clustered_wald" else None
    wald = paired_wald(*arrays, metric=metric, margin=0.05, cluster=cluster, large_sample=True)
    counts = {"both": exact.both, "ai_only": exact.a_only, "reader_only": exact.b_only}
    return vars(wald) | {f"{who}_correct": count for who, count in counts.items()}


@matches("weighted.auc.*", "weighted.sens_spec.sklearn")
def weighted_estimates(reads, name, params, theirs):
    weighted, plain = (analyze(reads, weighted=given).readers for given in (True, False))

    def figures(row):
        found = {"estimate": weighted[row].auc.estimate, "unweighted": plain[row].auc.estimate}
        for metric in CLASSES:
            found[metric] = getattr(weighted[row], metric).estimate
            found[f"{metric}_unweighted"] = getattr(plain[row], metric).estimate
        return found

    return by_series(reads, figures)


@matches("weighted.sens_spec.survey")
def weighted_rates(reads, name, params, theirs):
    each, rates = analyze(reads, weighted=True).readers, screening_rates(reads, weighted=True)

    def figures(row):
        modality, reader = reads.series[row]
        found = {metric: getattr(each[row], metric) for metric in CLASSES}
        found |= {
            one: getattr(rates, one).readers[modality][reader] for one in ("ppv", "recall_rate")
        }
        for metric, estimate in found.items():
            options = {"metric": metric, "weight": reads.cases.weight}
            from_arrays = proportion(reads.cases.truth, reads.recall[row], **options)
            assert np.allclose(from_arrays.ci, estimate.ci, rtol=1e-12, atol=0)
        return {metric: vars(estimate) for metric, estimate in found.items()}

    return by_series(reads, figures)


@matches("weighted.difference.survey")
def weighted_differences(reads, name, params, theirs):
    *arrays, _ = two_sides(reads)
    return {
        metric: vars(paired_wald(*arrays, metric=metric, weight=reads.cases.weight))
        for metric in theirs
    }


# R sums its noncentral F to within 1e-9, and the least power here is about 0.1.
@matches("power.*", "sample_size.*", rel=1e-8)
def power(reads, name, params, theirs):
    variability = Variability.from_pilot(reads)

    def figures(row):
        plan, cases = PowerPlan(variability, row.get("effect", params.get("effect"))), row["cases"]
        if name.startswith("sample_size"):
            # RJafroc gives up at 2,001 cases.
            needed = plan.cases_needed(readers=row["readers"], target=params["target_power"])
            cases = needed.cases or 2001
        given = {"readers": row["readers"], "effect": row.get("effect"), "cases": cases}
        return plan.power(readers=row["readers"], cases=cases).as_dict() | given

    return [figures(row) for row in theirs]
