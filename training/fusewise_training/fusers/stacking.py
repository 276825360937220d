"""A forest trained on the members' probabilities."""

import spox.opset.ai.onnx.v21 as op
from sklearn.ensemble import RandomForestClassifier

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.export.classifiers import check_classifier, classifier, with_mixtures


def stacked_forest(trees: int) -> Fuser:
    def fit(outputs: Array, y: Array, seed: int) -> Rule:
        x, classes = outputs.reshape(len(y), -1), outputs.shape[2]
        forest = RandomForestClassifier(trees, random_state=seed).fit(x, y)
        check_classifier("stacked forest", forest, with_mixtures(x), classes)
        return lambda probabilities, _: classifier(forest, op.flatten(probabilities), classes)

    return Fuser(f"forest-{trees}", fit, trained=True, soft=True, class_conscious=False, maskable=False)
