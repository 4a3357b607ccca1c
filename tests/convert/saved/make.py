"""This script has LibreOffice and pdfLaTeX save the project's own content as the files in this folder.

The tests read the saved files, so they need neither program. To make them again: python -m tests.convert.saved.make
"""

import datetime
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.convert.test_office import talk, xlsx

HERE = Path(__file__).parent
FORMATTED = {
    "Dollars": (1234.567, '"$"#,##0.00'),
    "Euros": (12.5, "#,##0.00\\ [$€-407]"),
    "Loss": (-40, '"$"#,##0;("$"#,##0)'),
    "Weight": (3.25, '0.0" kg"'),
    "Area": (12, '0" m2"'),
    "Thousands": (1234567, '#,##0,"K"'),
    "Grouped": (1234567, "#,##0"),
    "Share": (0.15525, "0.0%"),
    "Postcode": (2134, "00000"),
    "Permit": (12345678, "000\\-00\\-0000"),
    "Version": (1.1, "0.00"),
    "Tiny": (0.00000012, "0.00E+00"),
    "Long": (123456789012345, "General"),
    "Day": (datetime.date(2031, 3, 1), "d mmm"),
    "Moment": (datetime.datetime(2031, 3, 1, 6, 30), "dd/mm/yyyy hh:mm"),
}
REPORT = """<meta charset="utf-8"><title>Harbour report</title><h1>Harbour report</h1>
<p>The pump lasts 10<sup>6</sup> cycles, as <a href="https://example.com/pump">its maker</a> says.</p>
<h2>Steps</h2><ol><li>Open the valve</li><li>Start the pump</li></ol>
<table border="1"><tr><th>Boat</th><th>In</th><th>Out</th></tr><tr><td>Tern</td><td>3</td><td>0</td></tr>
<tr><td>Auk</td><td>4</td><td>1</td></tr></table><pre>if low:
    pump(3)</pre>"""


def fees(workbook, sheet):
    bold = workbook.add_format({"bold": True})
    sheet.set_column(0, 1, 30)
    sheet.write_row(0, 0, ["Item", "Value"], bold)
    for row, (name, (value, code)) in enumerate(FORMATTED.items(), 1):
        sheet.write(row, 0, name)
        sheet.write(row, 1, value, workbook.add_format({"num_format": code}))
    sheet.write_column(row + 1, 0, ["Life", "Broken", "Sum", "Maker"])
    sheet.write_rich_string(row + 1, 1, "10", workbook.add_format({"font_script": 1}), "6", " cycles")
    sheet.write_formula(row + 2, 1, "=1/0", value="#DIV/0!")
    sheet.write_formula(row + 3, 1, "=2*3", value=6)
    sheet.write_url(row + 4, 1, "https://example.com/pump", string="Pumps")
    sheet.write_row(row + 6, 0, ["Quay", "Boat"], bold)
    sheet.merge_range(row + 7, 0, row + 8, 0, "North")
    sheet.write_column(row + 7, 1, ["Tern", "Auk"])
    sheet.write_comment("B2", "Doubles in June.")
    hidden = workbook.add_worksheet("Old")
    hidden.write("A1", "Withdrawn")
    hidden.hide()


def main():
    sources = {
        "fees.xlsx": (xlsx(fees), "", ["xlsx", "xls", "ods"]),
        "report.html": (REPORT.encode(), "HTML (StarWriter)", ["docx", "pdf", "epub"]),
        "talk.pptx": (talk(), "", ["pptx"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (body, reader, endings) in sources.items():
            (source := Path(folder, name)).write_bytes(body)
            for ending in endings:
                options = [f"--infilter={reader}"] * bool(reader) + ["--convert-to", ending, "--outdir", HERE]
                subprocess.run(["soffice", "--headless", *options, source], check=True)
        subprocess.run(["pdflatex", "-interaction=batchmode", HERE / "tex.tex"], cwd=folder, check=True)
        shutil.copy(Path(folder, "tex.pdf"), HERE)


if __name__ == "__main__":
    main()
