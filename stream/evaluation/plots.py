"""The ROC curves and the confusion matrix."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from stream.evaluation.trials import Trials

_MOST_PEOPLE = 40
"""As many names as stay legible on an axis."""


def roc_plot(results: Mapping[str, Trials]) -> bytes:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, trials in results.items():
        rates = np.geomspace(min(1 / trials.stranger.sum(), 0.01), 0.999, 200)
        named = [100 * trials.named_at(rate) for rate in rates]
        axes.semilogx(100 * rates, named, label=name, drawstyle="steps-post")
    axes.set(xlabel="Strangers given a name (%)", ylabel="Enrolled people named rightly (%)")
    axes.set_ylim(0, 101)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return _png(figure)


def confusion_plot(trials: Trials, names: Sequence[str], threshold: float) -> bytes:
    """Of many people, shows those with the most errors."""
    nobody = len(names)
    truth = np.where(trials.stranger, nobody, trials.truth)
    answer = np.where(trials.score >= threshold, trials.guess, nobody)
    counts = np.zeros((nobody + 1, nobody + 1))
    np.add.at(counts, (truth, answer), 1)
    errors = (counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal())[:nobody]
    shown = [*sorted(np.argsort(-errors, kind="stable")[:_MOST_PEOPLE]), nobody]
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(shown, shown)]
    side = 3.5 + 0.16 * len(shown)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(100 * shares, "Blues", vmin=0, vmax=100), label="% of the row")
    labels, ticks = [names[person][:24] for person in shown[:-1]], range(len(shown))
    axes.set_xticks(ticks, [*labels, "unknown"], rotation=90, fontsize=8, parse_math=False)
    axes.set_yticks(ticks, [*labels, "a stranger"], fontsize=8, parse_math=False)
    axes.set(xlabel="Answer", ylabel="Truth")
    return _png(figure)


def _png(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The printed summary has every name in full.
        figure.savefig(png := io.BytesIO(), dpi=100)
    return png.getvalue()
