"""Predictions from a printed equation alone, by its stated rule and with none of the product's code."""

import math
from itertools import pairwise


def term_of(equation, term, patient):
    name = term["variable"]
    value = patient.get(name)
    if term["form"] == "missing":
        return value is None
    value = equation["fills"][name] if value is None else value
    if term["form"] == "level":
        return value == term["level"]
    low, high = equation["limits"].get(name, (-math.inf, math.inf))
    value = min(max(value, low), high)
    if term["form"] == "value":
        return value
    knots = equation["knots"][name]
    own, before_last, last = knots[term["knot"]], knots[-2], knots[-1]
    first, second, third = (max(value - knot, 0) ** 3 for knot in (own, before_last, last))
    bend = first - second * (last - own) / (last - before_last) + third * (before_last - own) / (last - before_last)
    return bend / (last - knots[0]) ** 2


def predictors(equation, patient):
    return {
        part["of"]: part["intercept"]
        + sum(each["coefficient"] * term_of(equation, each, patient) for each in part["terms"])
        for part in (equation, *equation["others"])
    }


def expit(score):
    return 1 / (1 + math.exp(-score))


def predict(kind, equation, patient):
    """As a list: the chances of the classes that have a predictor, of the grades or labels, the risks, or the value."""
    scores = list(predictors(equation, patient).values())
    if kind == "classes":
        return [math.exp(score) / (1 + sum(map(math.exp, scores))) for score in scores]
    if kind == "labels":
        return [min(max(expit(score), equation["least"]), 1 - equation["least"]) for score in scores]
    if kind == "number":
        return [max(scores[0], -math.inf if equation["least"] is None else equation["least"])]
    if kind == "ordered":
        reaching = [expit(scores[0] - equation["intercept"] + cut["intercept"]) for cut in equation["cuts"]]
        steps = [max(lower - higher, equation["least"]) for lower, higher in pairwise([1, *reaching, 0])]
        return [step / sum(steps) for step in steps]
    by_cause = [
        [
            (after - before) * math.exp(score)
            for before, after in pairwise([0, *(each["cumulative_hazard"] for each in part["baseline"])])
        ]
        for part, score in zip((equation, *equation["others"]), scores, strict=True)
    ]
    risks, earlier = [0], 0
    for hazards in zip(*by_cause, strict=True):
        risks.append(risks[-1] + math.exp(-earlier) * (1 - math.exp(-sum(hazards))) * hazards[0] / sum(hazards))
        earlier += sum(hazards)
    return risks[1:]
