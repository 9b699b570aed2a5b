import hashlib
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest

from batwise.errors import BatwiseError
from batwise.reports.figures import legend_below, new_figure, render
from batwise.reports.page import Section, write_report
from batwise.reports.phones import for_phones
from batwise.reports.wording import duration, number


def test_a_report_records_its_inputs_and_exports_its_parts(tmp_path):
    (tmp_path / "my log.txt").write_bytes(b"jobs")
    table = pd.DataFrame({"user": ["=1+1", "<b>"], "wait": [1234.5678, None]})
    page = write_report(
        tmp_path / "out",
        title="Title",
        answer="One.\n\nTwo.",
        sections=[Section("waits", "Waits", "Text", new_figure()[0], table)],
        inputs=[tmp_path / "my log.txt"],
        figure_format="pdf",
    ).read_text()
    assert "<p>One.</p>\n<p>Two.</p>" in page
    assert hashlib.sha256(b"jobs").hexdigest() in page
    assert f"matplotlib {matplotlib.__version__}" in page
    assert ">1,235<" in page and "&lt;b&gt;" in page
    assert (tmp_path / "out/waits.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "out/waits.csv").read_text() == "user,wait\n'=1+1,1234.5678\n<b>,\n"


def test_an_unknown_figure_format_is_refused(tmp_path):
    with pytest.raises(BatwiseError, match="figures are svg, pdf, png, not 'gif'"):
        write_report(tmp_path, title="", answer="", sections=[], inputs=[], figure_format="gif")


def test_names_in_a_figure_stay_text():
    names = [r"$\oops$", "<script>", "作业"]
    figure, axes = new_figure()
    axes.bar(names, [1, 100, 1e5], log=True)
    texts = set(ElementTree.fromstring(render(figure, "svg")).itertext())
    assert {*names, "10,000"} <= texts


@pytest.mark.parametrize(
    ("value", "as_number", "as_duration"),
    [
        (0, "0", "0 s"),
        (0.01234, "0.0123", "0.0123 s"),
        (99.99, "100", "1.67 min"),
        (7200, "7,200", "2.00 h"),
        (3.6e7, "36,000,000", "10,000 h"),
        (float("nan"), "-", "-"),
    ],
)
def test_wording(value, as_number, as_duration):
    assert (number(value), duration(value)) == (as_number, as_duration)


def test_files_of_a_section_that_is_gone_are_removed(tmp_path):
    (tmp_path / "mine.csv").touch()
    for names in ["kept", "failed"], ["kept"]:
        sections = [Section(name, "", "", table=pd.DataFrame({"a": [1]})) for name in names]
        write_report(tmp_path, title="", answer="", sections=sections, inputs=[])
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "kept.csv",
        "kept.tex",
        "mine.csv",
        "report.html",
    ]


def test_a_latex_table_keeps_names_as_text(tmp_path):
    table = pd.DataFrame({"Policy": ["[a]_1", r"\input{x}"], "Busy %": ["5%", "10%"]})
    sections = [Section("t", "", "", table=table)]
    write_report(tmp_path, title="", answer="", sections=sections, inputs=[])
    assert (tmp_path / "t.tex").read_text().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Policy & Busy \% \\",
        r"\midrule",
        r"{[a]\_1} & 5\% \\",
        r"{\textbackslash input\{x\}} & 10\% \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_for_a_phone_panels_are_stacked_and_each_is_labelled():
    wide, (left, _) = new_figure(1, 2, sharey=True)
    left.plot([1, 2], label="a")
    left.set_ylabel("Jobs")
    legend_below(left)
    narrow = for_phones(wide)
    places = [axes.get_subplotspec().get_geometry() for axes in narrow.axes]
    assert places == [(2, 1, 0, 0), (2, 1, 1, 1)]
    assert [axes.get_ylabel() for axes in narrow.axes] == ["Jobs", "Jobs"]
    assert (len(narrow.legends), len(wide.legends), wide.get_figwidth()) == (1, 1, 9)
