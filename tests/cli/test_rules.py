"""``geospiza rules``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from geospiza.cli.app import build_app
from geospiza.cli.tasks.rules import RulesTask

FIND = ["--target", "late", "--seed", "1"]


def run(*arguments):
    return CliRunner().invoke(build_app(), ["rules", *arguments])


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "Order ID": range(200),
            "depot": random.choice(["007", "012", "N1"], 200),
            "kg": random.integers(1, 9, 200) / 2,
        }
    )
    rows["Late"] = ((rows["depot"] == "007") & (rows["kg"] > 2)).astype(int)
    rows.to_csv("orders.csv", index=False)
    return rows


def test_it_prints_rules_and_a_held_out_score(rows):
    result = run("orders.csv", *FIND)
    assert 'depot is "007" and kg > 2 then 1' in result.stdout
    assert "Held out: 100.0% right on 39 rows" in result.stdout
    assert "'Order ID' is left out" in result.stderr
    report = json.loads(run("orders.csv", *FIND, "--json", "--holdout", "0").stdout)
    assert (report["rows"], report["held_out"], report["classes"]) == (200, None, [0, 1])


def test_a_file_as_people_save_it_gives_the_same_rules(rows):
    text = rows.to_csv(index=False, sep=";", lineterminator="\r\n\r\n").replace(";", " ; ")
    Path("saved.csv").write_bytes(text.encode("utf-8-sig"))
    rows.to_excel("saved.xlsx", index=False)
    assert len({run(name, *FIND).stdout for name in ("orders.csv", "saved.csv", "saved.xlsx")}) == 1


def test_saved_rules_apply_to_a_new_table(rows):
    run("orders.csv", *FIND, "--save", "model.json", "--output", "fitted.csv")
    assert pd.read_csv("fitted.csv")["predicted Late"].equals(rows["Late"])
    Path("new.csv").write_text("KG,Depot\n3,007\n3,7\n,007\n")
    report = json.loads(run("new.csv", "--model", "model.json", "--json").stdout)
    assert (report["predictions"], report["score"]) == ([1, 1, 0], None)
    assert run("new.csv", "--model", "model.json").stdout.startswith("line 2: 1 (rule 0, ")
    again = run("fitted.csv", "--model", "model.json", "--output", "again.csv")
    assert "100.0% right on 200 rows" in again.stdout
    assert "predicted Late again" in pd.read_csv("again.csv")
    for text, message in ("kg\n3\n", "no column 'depot'"), ("kg,depot\nlots,007\n", "line 2"):
        Path("new.csv").write_text(text)
        assert message in run("new.csv", "--model", "model.json").stderr


def test_rows_without_a_label_are_left_out_aloud(rows):
    rows.assign(Late=rows["Late"].mask(rows.index < 3)).to_csv("gaps.csv", index=False)
    result = run("gaps.csv", *FIND)
    assert "line 2, column 'Late' is empty; rows without it (3)" in result.stderr
    assert " then 1 " in result.stdout


def test_a_single_class_gets_a_single_rule(rows):
    rows.assign(Late="no").to_csv("same.csv", index=False)
    assert '0. otherwise "no"' in run("same.csv", *FIND).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("orders.csv", "--target"),
        ("orders.csv --target Lat", "did you mean 'Late'"),
        ("orders.csv --target late --ignore mass", "no column 'mass'"),
        ("orders.csv --target late --save orders.csv", "will not write over"),
        ("orders.csv --model orders.csv", "not a model"),
        ("orders.csv --model m.json --balanced", "--balanced is for a search"),
        ("orders.csv --target late -o out.json", "must end in .csv, .tsv, .xlsx or .parquet"),
        ("absent.csv --target late", "absent.csv"),
        ("empty.csv --target late", "empty.csv"),
        ("amounts.csv --target late", "geospiza formula"),
    ],
)
def test_bad_input_gets_one_message(rows, arguments, message):
    rows[:0].to_csv("empty.csv", index=False)
    rows.assign(Late=rows.index / 7).to_csv("amounts.csv", index=False)
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_checkpoint_resumes_without_a_seed(rows):
    line = ["orders.csv", "--target", "late", "--checkpoint", "run.db"]
    assert run(*line).stdout == run(*line).stdout == run(*line[:3], "--seed", "0").stdout != ""
    assert "another max_rules" in run(*line, "--max-rules", "3").stderr


def test_codes_are_scored_and_carried_as_written(rows):
    rows["Late"] = np.where(rows["Late"], "01", "1x")
    rows.to_csv("orders.csv", index=False)
    assert run("orders.csv", *FIND, "--save", "model.json").exit_code == 0
    Path("new.csv").write_text("zip,depot,kg,Late\n" + "010,007,4,01\n" * 3)
    assert "100.0% right" in run("new.csv", "--model", "model.json", "-o", "out.csv").stdout
    assert Path("out.csv").read_text().splitlines()[1].startswith("010,007,4,01,01,")


def test_a_workbook_that_lost_its_zeros_is_predicted_and_scored_alike(rows):
    rows["Late"] = np.where(rows["Late"], "01", "no")
    rows.to_csv("orders.csv", index=False)
    run("orders.csv", *FIND, "--save", "model.json")
    new = pd.DataFrame({"depot": [7, 12], "kg": 4, "Late": [1, "No"]})
    new.to_excel("new.xlsx", index=False)
    report = json.loads(run("new.xlsx", "--model", "model.json", "--json").stdout)
    assert (report["predictions"], report["score"]["accuracy"]) == (["01", "no"], 1)
    rows.replace({"012": "7"}).to_csv("orders.csv", index=False)
    run("orders.csv", *FIND, "--save", "model.json")
    refused = run("new.xlsx", "--model", "model.json")
    assert "row 2, column 'depot': the number 7 could be '007' or '7'" in refused.stderr


def test_a_spelling_seen_only_in_held_out_rows_is_its_own_category(rows):
    rows["depot"] = rows["depot"].replace({"007": "north", "012": "NORTH"})
    rows.loc[:9, "depot"] = ["north"[:at] + "north"[at:].title() for at in range(5)] * 2
    rows.to_csv("orders.csv", index=False)
    assert "Held out: " in run("orders.csv", *FIND, "--holdout", "0.7").stdout


def test_the_confusion_matrix_and_recall(rows):
    run("orders.csv", *FIND, "--save", "model.json")
    Path("new.csv").write_text("depot,kg,Late\n007,4,1\n007,4,0\nN1,4,0\nN1,4,0\nN1,4,2\n")
    score = json.loads(run("new.csv", "--model", "model.json", "--json").stdout)["score"]
    assert score["confusion_matrix"] == [[2, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert score["recall"] == {"0": 2 / 3, "1": 1, "2": 0}
    shown = run("new.csv", "--model", "model.json", "--export", "rules.sql").stderr
    assert "\n0           2     1     0     66.7%\n" in shown
    assert Path("rules.sql").read_text().startswith("CASE\n  WHEN ")


@pytest.mark.parametrize(
    ("options", "fits", "scored"),
    [
        ("--refit", [200, 161], 39),
        ("--cv 4", [200, 150, 150, 150, 150], 200),
        ("--group van", [160], 40),
        ("--group van --cv 2", [200, 100, 100], 200),
        ("--time day", [160], 40),
        ("--time day --cv 3", [200, 50, 100, 150], 150),
    ],
)
def test_rows_are_never_scored_by_a_fit_that_saw_them(rows, monkeypatch, options, fits, scored):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index * 7 % 20, "D")
    rows = rows.assign(van=rows.index % 10, day=days).set_axis(rows.index + 2)
    rows.to_csv("orders.csv", index=False)
    seen, fit, predict = {}, RulesTask.fit, RulesTask.predict

    def recorded_fit(task, examples, **search):
        model = fit(task, examples, **search)
        seen[id(model)] = model, rows.loc[examples.inputs.index]
        return model

    def checked_predict(task, model, inputs):
        fitted, held = seen[id(model)][1], rows.loc[inputs.index]
        assert fitted.index.intersection(held.index).empty
        assert "van" not in options or not {*fitted.van} & {*held.van}
        assert "day" not in options or fitted.day.max() < held.day.min()
        return predict(task, model, inputs)

    monkeypatch.setattr(RulesTask, "fit", recorded_fit)
    monkeypatch.setattr(RulesTask, "predict", checked_predict)
    report = json.loads(run("orders.csv", *FIND, "--json", *options.split()).stdout)
    assert [len(fitted) for _, fitted in seen.values()] == fits
    assert (report["rows"], report["held_out"]["rows"]) == (fits[0], scored)


def test_ordered_categories_from_an_option_or_from_parquet(rows):
    sizes = pd.Categorical.from_codes(rows.index % 4, ["S", "M", "L", "XL"], ordered=True)
    rows = rows.assign(Size=sizes, Late=sizes.isin(["M", "L"]), n=rows.index + 7)
    rows.to_csv("orders.csv", index=False)
    rows.to_parquet("orders.parquet")
    for table in ["orders.csv", "--order", "size=S,M,L,XL"], ["orders.parquet"]:
        result = run(*table, *FIND, "--save", "model.json")
        assert 'if "M" <= Size <= "L" then' in result.stdout
        assert result.stderr.count("'n' is left out, as it counts the rows") == 1
        assert "'Size' alone gives the answer away" in result.stderr
        assert "100.0%" in run(table[0], "--model", "model.json", "-o", "out.parquet").stdout
    assert pd.read_parquet("out.parquet")["predicted Late"].equals(rows["Late"])
    refused = run("orders.csv", *FIND, "--order", "size=S,M,L", "--holdout", "0")
    assert "line 5, column 'Size': --order lacks 'XL'" in refused.stderr
