"""The scores. Leading axes of the probabilities are kept, so a bootstrap is one call."""

import numpy as np
from scipy.stats import rankdata

METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
# Vi-ADiM's four. Macro recall is balanced accuracy.
MACRO_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "balanced_accuracy": "Recall",
    "f1": "F1",
}


def scores(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """Score `(..., people, classes)` probabilities against `(people,)` class numbers.

    With two classes the second is the positive one. With more, sensitivity, specificity and AUC
    are means over each class against the rest. Precision and F1 are always such means, and a class
    that nobody is given has precision 0. A score that needs an absent class is NaN.
    """
    classes = probabilities.shape[-1]
    member = labels[:, None] == np.arange(classes)
    called = probabilities.argmax(-1)[..., None] == np.arange(classes)
    members, others = member.sum(0), (~member).sum(0)
    rank_sums = (rankdata(probabilities, axis=-2) * member).sum(-2)
    with np.errstate(invalid="ignore"):
        recall = (called & member).sum(-2) / members
        specificity = (~called & ~member).sum(-2) / others
        precision = (called & member).sum(-2) / np.maximum(called.sum(-2), 1)
        f1 = 2 * recall * members / (called.sum(-2) + members)
        auc = (rank_sums - members * (members + 1) / 2) / (members * others)
    positive = slice(1, None) if classes == 2 else slice(None)
    return {
        "accuracy": (called & member).any(-1).mean(-1),
        "balanced_accuracy": recall.mean(-1),
        "sensitivity": recall[..., positive].mean(-1),
        "specificity": specificity[..., positive].mean(-1),
        "auc": auc[..., positive].mean(-1),
        "precision": precision.mean(-1),
        "f1": f1.mean(-1),
    }
