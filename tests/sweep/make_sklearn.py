"""Converts scikit-learn pipelines for sweep.py: make_sklearn.py FOLDER. Needs skl2onnx and pandas."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn import (
    cluster,
    compose,
    datasets,
    decomposition,
    ensemble,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
)
from sklearn.feature_extraction import DictVectorizer, text
from sklearn.pipeline import make_pipeline

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def save(name, model, feeds):
    (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    (folder / f"{name}.judge").mkdir(exist_ok=True)
    if feeds:
        np.savez(folder / f"{name}.judge/0.npz", **feeds)


x, y = datasets.load_wine(return_X_y=True)
x = x.astype(np.float32)
scaler = preprocessing.StandardScaler
for name, model in {
    "logistic": make_pipeline(scaler(), linear_model.LogisticRegression()),
    "ridge": linear_model.Ridge(),
    "forest": ensemble.RandomForestClassifier(10, random_state=0),
    "boosting": ensemble.GradientBoostingRegressor(n_estimators=10, random_state=0),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=5, random_state=0),
    "isolation": ensemble.IsolationForest(n_estimators=3, random_state=0),
    "svc": make_pipeline(scaler(), svm.SVC(probability=True, random_state=0)),
    "mlp": make_pipeline(scaler(), neural_network.MLPClassifier((64, 64), max_iter=500, random_state=0)),
    "mlp_regressor": make_pipeline(scaler(), neural_network.MLPRegressor(hidden_layer_sizes=(64, 64), random_state=0)),
    "bayes": naive_bayes.GaussianNB(),
    "neighbours": neighbors.KNeighborsClassifier(3),
    "kmeans": cluster.KMeans(3, random_state=0),
    "pca": make_pipeline(impute.SimpleImputer(), decomposition.PCA(4)),
    "mixture": mixture.GaussianMixture(3, random_state=0),
    "process": make_pipeline(scaler(), gaussian_process.GaussianProcessRegressor()),
    "bins": preprocessing.KBinsDiscretizer(3, encode="onehot-dense"),
    "polynomial": make_pipeline(preprocessing.PolynomialFeatures(2), preprocessing.Normalizer()),
}.items():
    save(name, to_onnx(model.fit(x, y), x[:1], target_opset={"": 17, "ai.onnx.ml": 3}), {"X": x[::5]})

table = pd.DataFrame({"colour": np.array(["red", "green", "blue"])[y], "size": 10 + 5 * y, "age": x[:, 0]})
steps = [
    ("a", preprocessing.OneHotEncoder(), ["colour"]),
    ("b", preprocessing.OneHotEncoder(), ["size"]),
    ("c", preprocessing.OrdinalEncoder(), ["colour"]),
    ("d", scaler(), ["age"]),
]
model = make_pipeline(compose.ColumnTransformer(steps), linear_model.LogisticRegression()).fit(table, y)
columns = {name: np.array(table[name].tolist(), kind)[::5, None] for name, kind in zip(table, "Ulf", strict=True)}
save("columns", to_onnx(model, table[:1], target_opset=17), columns)

texts = np.array(["the red car", "a green apple pie", "blue sky over the car", "apple trees are green"] * 5)
for name, last in {"tfidf": linear_model.LogisticRegression(), "tfidf_mlp": neural_network.MLPClassifier(64)}.items():
    model = make_pipeline(text.TfidfVectorizer(), last).fit(texts, [0, 1] * 10)
    types, options = [("X", StringTensorType([None]))], {text.TfidfVectorizer: {"locale": "C"}}
    save(name, to_onnx(model, initial_types=types, target_opset=17, options=options), {"X": texts[:4]})

model = make_pipeline(DictVectorizer(sparse=False), linear_model.Ridge()).fit([{"a": 1, "b": 2}, {"c": 3}], [0, 1])
types = [("X", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
save("dictionary", to_onnx(model, initial_types=types, target_opset=17), None)
