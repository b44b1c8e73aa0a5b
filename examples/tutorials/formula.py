"""Find a law in lab data. Run it in this folder, and see docs/tutorials/formula.md."""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import geospiza as gs

lab = pd.read_csv("rates.csv")
inputs, rate = lab[["enzyme", "s"]], lab["rate"]

model = gs.SymbolicRegressor(max_generations=20, random_state=0).fit(inputs, rate)
print(model.summary())

# %%
figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
for enzyme, rows in lab.groupby("enzyme"):
    curve = pd.DataFrame({"enzyme": enzyme, "s": np.geomspace(0.2, 20)})
    axes.plot(curve["s"], model.predict(curve), label=enzyme)
    axes.scatter(rows["s"], rows["rate"])
axes.scatter("s", "rate", data=lab.loc[model.outliers_], c="k", marker="x", s=90, label="outlier")
axes.set(xlabel="s", ylabel="rate", xscale="log", yscale="log")
axes.legend()
figure.savefig("formula.png")

# %%
for row in model.front_.head(7).itertuples():
    print(f"{row.complexity:2} {row.loss:8.3g}  {row.expression}")

# %%
wild = lab[lab["enzyme"] == "wild"]
law = gs.SymbolicRegressor(template="vmax*s/(km + s)").fit(wild[["s"]], wild["rate"])
print(law.summary())

# %%
print(law.predict(pd.DataFrame({"s": [5, 12]})).round(2))
print(law.latex())
print(law.excel())
law.save("rate.json")
