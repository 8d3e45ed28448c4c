"""How near `auto` comes to the best standard method, on each half of a run of the experiment `atlas`.

python benchmarks/auto_rule.py runs/atlas
"""

import sys

import simstudy

KEYS = ["population.p", "sample.n", "population.prevalence", "population.auc"]
STANDARD = ["apparent", "split", "cv", "optimism", "oob", "632", "632plus"]
# Where no fit ever selects anything, every method is exactly right.
ROUNDING = 1e-9


def main(folder):
    summary = simstudy.load(folder).summary()
    # Like the squares of a chessboard, so that neighbours in any one key are in different halves.
    steps = summary[KEYS].rank(method="dense").sum(axis=1)
    summary["half"] = (steps % 2).map({0: "chosen on", 1: "held out"})
    rmse = summary.set_index(["measure", "half", "pipeline", *KEYS, "method"])["rmse"].unstack() + ROUNDING
    above_best = 100 * (rmse.div(rmse[STANDARD].min(axis=1), axis=0) - 1)

    for (measure, half), rows in above_best.groupby(["measure", "half"]):
        table = rows.quantile([0.5, 0.95, 1]).set_axis(["median", "95%", "worst"]).T
        table["over 25"] = (rows > 25).sum()
        print(f"\n{measure}, {half}: RMSE in % above the best, in {len(rows)} pairs of a scenario and a pipeline")
        print(table.sort_values("median").round(1).to_string())
        print("auto's worst:", rows["auto"].droplevel([0, 1]).nlargest(3).round().to_dict())
    print("\nHow often each is best")
    print(rmse[STANDARD].dropna(how="all").idxmin(axis=1).groupby("measure").value_counts().unstack().to_string())


if __name__ == "__main__":
    main(sys.argv[1])
