from pathlib import Path

from sklearn.linear_model import LogisticRegression


def fit_model(X, y):
    column_count = int((Path(__file__).parent / "column_count.txt").read_text())
    model = LogisticRegression().fit(X[:, :column_count], y)
    return lambda new: model.predict_proba(new[:, :column_count])[:, 1]
