import zipfile

import ironcalc
import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table

from geospiza.files.appending import append_rows
from geospiza.files.workbooks import read_sheet


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active["A1"] = "=SUM(Runs!A:A)"
    sheet = book.create_sheet("Runs")
    for row in ["heat", "salt", "loss"], [1, "sea", 2]:
        sheet.append(row)
    sheet.add_table(Table(displayName="runs", ref="A1:C2"))
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 2, 3, 9))
    sheet.add_chart(chart, "E1")
    sheet["A3"].number_format = sheet["C3"].number_format = sheet["A9"].number_format = "0.0"
    return book


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_rows_are_added_and_all_else_stays(book, tmp_path):
    book.save(path := tmp_path / "lab.xlsx")
    before = parts(path)
    append_rows(path, "runs", [[0.1 + 0.2, "=1+1 <é&>", None], [4, " 007"]])
    assert read_sheet(path, "Runs")[1:] == [
        [1, "sea", 2],
        [0.1 + 0.2, "=1+1 <é&>", ""],
        [4, " 007", ""],
    ]
    changed = {name for name, _ in before.items() ^ parts(path).items()} - {"xl/workbook.xml"}
    assert changed == {"xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}
    sheet = openpyxl.load_workbook(path)["Runs"]
    assert [sheet[cell].number_format for cell in ("A3", "C3", "A9")] == ["0.0"] * 3
    assert (sheet["B3"].data_type, sheet.tables["runs"].ref) == ("s", "A1:C4")
    model = ironcalc.load_from_xlsx(str(path), "en", "UTC")
    model.evaluate()
    assert model.get_formatted_cell_value(0, 1, 1) == "5.3"


def test_a_formula_is_not_written_over(book, tmp_path):
    book["Runs"]["A3"] = '=""'
    book.save(path := tmp_path / "lab.xlsx")
    # As a spreadsheet program saves a formula whose value is empty.
    saved = parts(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in saved.items():
            archive.writestr(name, content.replace(b'<c r="A3"', b'<c r="A3" t="str"'))
    before = path.read_bytes()
    with pytest.raises(ValueError, match="unchanged: the cell A3 holds a formula"):
        append_rows(path, "Runs", [[4, "sea"]])
    assert path.read_bytes() == before
