"""Test AUC on scikit-learn's bundled classification tables. Each class is scored against the rest.

python benchmarks/classification.py --method sngp --seconds 2
python benchmarks/classification.py --method gplearn --seconds 20
python benchmarks/classification.py --method boosting
"""

import argparse
import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

TABLES = ("iris", "wine", "breast_cancer", "digits")


def sngp(X: np.ndarray, y: np.ndarray, test: np.ndarray, seconds: float, seed: int) -> np.ndarray:
    from sngp import SNGPClassifier

    return SNGPClassifier(max_time=seconds, random_state=seed).fit(X, y).predict_proba(test)


def gplearn(X: np.ndarray, y: np.ndarray, test: np.ndarray, seconds: float, seed: int) -> np.ndarray:
    """It takes two classes and has no time limit: each class gets generations until its share of the time is spent."""
    from gplearn.genetic import SymbolicClassifier

    scaler, classes = StandardScaler().fit(X), np.unique(y)  # its constants lie in -1..1
    wanted, columns = classes[1:] if len(classes) == 2 else classes, []
    for label in wanted:
        deadline = time.perf_counter() + seconds / len(wanted)
        model = SymbolicClassifier(generations=0, warm_start=True, random_state=seed)
        while not model.generations or time.perf_counter() < deadline:
            model.set_params(generations=model.generations + 1).fit(scaler.transform(X), y == label)
        columns.append(model.predict_proba(scaler.transform(test))[:, 1])
    shares = np.column_stack([1 - columns[0], columns[0]] if len(wanted) == 1 else columns)
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)


def boosting(X: np.ndarray, y: np.ndarray, test: np.ndarray, seconds: float, seed: int) -> np.ndarray:
    return HistGradientBoostingClassifier(random_state=seed).fit(X, y).predict_proba(test)


METHODS = {method.__name__: method for method in (sngp, gplearn, boosting)}


def score(method: str, table: str, seconds: float, seed: int) -> tuple[float, int]:
    """The AUC, and the test rows without a prediction. Those count with equal odds for all classes."""
    X, y = getattr(datasets, f"load_{table}")(return_X_y=True)
    X, test_X, y, test_y = train_test_split(X, y, test_size=0.25, stratify=y, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        shares = METHODS[method](X, y, test_X, seconds, seed)
    undefined = np.isnan(shares).any(axis=1)
    shares[undefined] = 1 / shares.shape[1]
    return np.mean([roc_auc_score(test_y == label, column) for label, column in enumerate(shares.T)]), undefined.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--method", choices=METHODS, default="sngp")
    parser.add_argument("--tables", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    scores = []
    for table in args.tables:
        for seed in args.seeds:
            auc, undefined = score(args.method, table, args.seconds, seed)
            scores.append(auc)
            print(f"{table} {seed}: AUC {auc:.4f}, {undefined} rows without a prediction", flush=True)
    print(f"{args.method}, {args.seconds:g} s: mean AUC {np.mean(scores):.4f}")


if __name__ == "__main__":
    main()
