"""``geospiza formula``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import geospiza as gs
from geospiza.cli.app import build_app

QUICK = ["--target", "energy j", "--max-generations", "12", "--seed", "1"]


def run(*arguments):
    return CliRunner().invoke(build_app(), ["formula", *map(str, arguments)])


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mass, speed = np.random.default_rng(0).integers(1, 30, (2, 60))
    rows = pd.DataFrame({"mass kg": mass, "speed": speed, "Energy J": mass * speed**2 / 2})
    rows.to_csv("runs.csv", index=False)
    return rows


def test_it_reports_the_front_a_held_out_score_and_a_plot(rows, tmp_path):
    result = run("runs.csv", *QUICK, "--plot", "fit.png", "--output", "fit.csv")
    assert "Energy J = 0.5*mass_kg*speed**2.0" in result.stdout
    assert "mass_kg is the column 'mass kg'" in result.stdout
    assert "1.000000 on 48 training rows. Held out: 1.000000 on 12 rows" in result.stdout
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv("fit.csv")["predicted Energy J"].equals(rows["Energy J"])


def test_held_out_rows_are_not_searched(rows):
    rows["Energy J"] = np.random.default_rng(1).normal(size=60)
    rows.to_csv("runs.csv", index=False)
    largest = json.loads(run("runs.csv", *QUICK, "--json").stdout)["front"][-1]
    assert largest["r2"] > 0.2
    assert (largest["held_out_r2"] or 0) < 0.1
    assert (
        json.loads(run("runs.csv", *QUICK, "--json", "--holdout", 0).stdout)["held_out_r2"] is None
    )


def test_a_checkpoint_resumes_on_the_same_rows_and_refuses_others(rows):
    rows["Energy J"] += np.random.default_rng(1).normal(0, 50, 60)
    rows.to_csv("runs.csv", index=False)
    search = ["runs.csv", "--target", "Energy J", "--json", "--max-generations"]
    run(*search, 2, "--checkpoint", "run.db")
    resumed = run(*search, 5, "--checkpoint", "run.db", "--workers", 2)
    assert json.loads(resumed.stdout) == json.loads(run(*search, 5, "--seed", 0).stdout)
    refused = run(*search, 5, "--checkpoint", "run.db", "--holdout", 0.5)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "It is unchanged" in refused.stderr


def test_a_spreadsheet_gives_the_clean_result(rows):
    rows.to_excel("runs.xlsx", index=False)
    rows.to_csv("semicolons.csv", index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    clean = run("runs.csv", *QUICK).stdout
    assert run("runs.xlsx", *QUICK).stdout == run("semicolons.csv", *QUICK).stdout == clean


def test_a_saved_model_is_applied_by_column_name(rows):
    run("runs.csv", *QUICK, "--save", "model.json")
    pd.DataFrame({"note": ["=1+1"], "Speed": [10], "mass kg": [3]}).to_csv("new.csv", index=False)
    assert run("new.csv", "--model", "model.json").stdout == "150.0\n"
    assert json.loads(run("runs.csv", "--model", "model.json", "--json").stdout)["r2"] == 1
    assert run("new.csv", "--model", "model.json", "--output", "out.csv").exit_code == 0
    assert pd.read_csv("out.csv").iloc[0].tolist() == ["'=1+1", 10, 3, 150]
    assert gs.SymbolicRegressor.load("model.json").score(rows.iloc[:, :2], rows["Energy J"]) == 1
    rows[["speed"]].to_csv("short.csv", index=False)
    assert "no column 'mass kg'" in run("short.csv", "--model", "model.json").stderr


def test_dates_count_as_seconds(rows):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30), "Energy J": range(30)})
    days.to_csv("days.csv", index=False)
    result = run("days.csv", *QUICK, "--json")
    assert "seconds since 1970" in run("days.csv", *QUICK).stdout
    assert json.loads(result.stdout)["held_out_r2"] == pytest.approx(1, abs=1e-12)
    days.to_csv("days.csv", index=False, date_format="%d/%m/%Y")
    assert run("days.csv", *QUICK, "--json").stdout == result.stdout


def test_categories_remarks_gaps_and_outliers_need_no_options(rows):
    rows["Energy J"] *= np.where(rows.index % 2, 1, 3) * np.where(rows.index == 8, 10, 1)
    remarks = [f"run {row}" for row in rows.index]
    rows = rows.assign(
        site=["north", "south"] * 30, remark=remarks, speed=rows.speed.mask(rows.index == 5)
    )
    rows.to_csv("lab.csv", index=False)
    result = run("lab.csv", *QUICK, "--holdout", 0)
    assert "(1.5*(site == 'north') + 0.5*(site == 'south'))*mass_kg*speed**2" in result.stdout
    assert "'remark' was left out" in result.stderr
    assert "1 outlier was left out of the fit: line 10" in result.stderr
    assert "and 1.000000 without the outliers" in result.stdout
    assert "gap in 'speed' were left out of the fit (1): line 7" in result.stderr


def test_what_is_known_can_be_given_and_the_pick_exported(rows):
    result = run(
        "runs.csv",
        *QUICK,
        "--template",
        "k*mass_kg*sq(speed)",
        "--define",
        "sq(x)=x*x",
        "--export",
        "e.sql",
        "--json",
    )
    assert json.loads(result.stdout)["constants"][0]["value"] == 0.5
    assert Path("e.sql").read_text().startswith('0.5e0*CAST("mass kg" AS DOUBLE PRECISION)')
    assert (
        "no product of powers"
        in run("runs.csv", *QUICK, "--unit", "speed=m/s", "--unit", "Energy J=J").stderr
    )


def test_a_formula_for_excel_reads_the_cells_of_the_table_as_it_is(rows):
    rows.assign(lot=1)[["Energy J", "speed", "lot", "mass kg"]].to_csv("runs.csv", index=False)
    run("runs.csv", *QUICK, "--ignore", "lot", "--template", "k*mass_kg/speed", "--export", "e.txt")
    assert Path("e.txt").read_text().endswith("*D2/B2\n")


def test_a_target_of_two_words_is_classified(rows):
    rows.assign(**{"Energy J": np.where(rows["Energy J"] > 1000, "high", "low")}).to_csv(
        "two.csv", index=False
    )
    result = run(
        "two.csv",
        *QUICK[:2],
        "--max-generations",
        3,
        "--seed",
        1,
        "--save",
        "model.json",
        "--plot",
        "fit.png",
    )
    assert "log-odds that Energy J is low = " in result.stdout
    applied = json.loads(run("two.csv", "--model", "model.json", "--json").stdout)
    assert applied["accuracy"] > 0.9
    assert set(applied["predictions"]) == {"high", "low"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--target"),
        (["--target", "enrgy J"], "did you mean 'Energy J'"),
        ([*QUICK, "--functions", "add,sine"], "did you mean 'sin'"),
        ([*QUICK, "--plot", "fit.txt"], ".png"),
        ([*QUICK, "-o", "fit.xls"], "must end in .csv, .tsv, .xlsx or .parquet"),
        ([*QUICK, "--save", "runs.csv"], "will not write over"),
        ([*QUICK, "--save", "a", "--output", "a"], "different files"),
        ([*QUICK, "--ignore", "speed", "--ignore", "mass kg"], "no column to predict"),
        (["--model", "runs.csv"], "not a model"),
        (["--model", "model.json", "--seed", "1"], "--seed is for a search"),
    ],
)
def test_bad_input_gets_one_message(rows, arguments, message):
    result = run("runs.csv", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_rows_without_a_target_are_left_out_of_a_fit_and_still_predicted(rows):
    gaps = rows.assign(**{"Energy J": rows["Energy J"].mask(rows.index < 5)})
    gaps.assign(speed=rows.speed.mask(rows.index == 0)).to_csv("gaps.csv", index=False)
    result = run("gaps.csv", *QUICK, "-o", "fit.csv")
    assert "line 2, column 'Energy J' is empty; rows without it (5)" in result.stderr
    assert "1.000000 on 44 training rows. Held out: 1.000000 on 11 rows" in result.stdout
    assert pd.read_csv("fit.csv")["predicted Energy J"].equals(
        rows["Energy J"].mask(rows.index == 0)
    )


def test_a_gap_costs_only_its_own_row_its_prediction_or_its_score(rows):
    run("runs.csv", *QUICK, "--save", "model.json")
    Path("new.csv").write_text("mass kg,speed,Energy J\n2,1,0\n,2,9\n2,2,\n2,,7\n2,3,10\n")
    result = run("new.csv", "--model", "model.json")
    assert result.stdout == "1.0\n\n4.0\n\n9.0\n"
    assert "2 of 5 rows get no prediction, for a gap in 'mass kg' or 'speed'" in result.stderr
    assert "lines 3, 5" in result.stderr
    assert "R² 0.960000 on 2 rows" in result.stderr  # 1 - (1 + 1) / (25 + 25)
    report = json.loads(run("new.csv", "--model", "model.json", "--json").stdout)
    assert report["predictions"] == [1, None, 4, None, 9]
    Path("new.csv").write_text("mass kg,speed,Energy J\n2,,\n3,,\n")
    assert run("new.csv", "--model", "model.json").stdout == "\n\n"
    Path("new.csv").write_text("mass kg,speed,Energy J\n2,1,soon\n2,2,4\n")
    result = run("new.csv", "--model", "model.json")
    assert (result.stdout, "no score" in result.stderr) == ("1.0\n4.0\n", True)


def test_a_workbooks_dates_stay_dates(rows):
    rows.assign(day=pd.Timestamp("2026-03-01")).to_excel("runs.xlsx", index=False)
    run("runs.xlsx", *QUICK, "--ignore", "day", "-o", "fit.xlsx")
    assert set(pd.read_excel("fit.xlsx")["day"]) == {pd.Timestamp("2026-03-01")}
